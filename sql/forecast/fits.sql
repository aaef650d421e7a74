-- What has been fitted to each process's history. A fit is as of the end of a case, and holds until another ends.

-- name: moments
-- One row per process: when its latest case to close had ended, and when one had last finished, as of :now_ms.
select
    p.process_key,
    (
        select c.ended_ms from dbml_case_facts c
        where c.process_key = p.process_key and c.started_ms <= :now_ms and c.ended_ms + 0 <= :now_ms
        order by c.started_ms desc {{ first_rows(1) }}
    ) as ended_ms,
    (select max(c.past_ended_ms) from dbml_case_facts c where c.process_key = p.process_key and c.past_ended_ms <= :now_ms)
        as finished_ms,
    steps.fitted_ms as steps_fitted_ms
from dbml_processes p
left join dbml_forecast_fits steps on steps.process_key = p.process_key and steps.kind = 'steps';

-- name: runs
select process_key, fitted_ms, content from dbml_forecast_fits where kind = 'runs';

-- name: steps
select content from dbml_forecast_fits where process_key = :process_key and kind = 'steps' and fitted_ms = :fitted_ms;

-- name: store
delete from dbml_forecast_fits where process_key = :process_key and kind = :kind;
insert into dbml_forecast_fits (process_key, kind, fitted_ms, content) values (:process_key, :kind, :fitted_ms, :content);
