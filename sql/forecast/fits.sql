-- What has been fitted to each process's history. A fit holds until the moment that it was fitted to is no longer the latest.
{% macro latest_case(column, order) -%}
(
    select {{ column }} from dbml_case_facts c where c.process_key = p.process_key and c.{{ order }} <= :now_ms
    order by c.{{ order }} desc {{ first_rows(1) }}
)
{%- endmacro %}

-- name: moments
-- One row per process: when its latest run had started and ended, and when one had last finished, as of :now_ms.
select
    p.process_key,
    {{ latest_case("case when c.ended_ms <= :now_ms then c.ended_ms else c.started_ms end", "started_ms") }} as changed_ms,
    {{ latest_case("c.past_ended_ms", "past_ended_ms") }} as finished_ms,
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
