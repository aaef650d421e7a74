-- What matching reads and writes, for one process.
{% from "schedules/_rules.sql" import finished_ms, first_start_of_run %}

-- name: drop_vanished
delete from dbml_case_runs
where process_key = :process_key and started_ms >= :from_ms
    and not exists (select 1 from dbml_case_facts c where c.case_key = dbml_case_runs.case_key);

-- name: since
-- Matching goes back to the first case of the latest run before :from_ms.
with latest_run as (
    select scheduled_ms
    from dbml_case_runs
    where process_key = :process_key and started_ms < :from_ms and scheduled_ms is not null
    order by started_ms desc {{ first_rows(1) }}
)
select coalesce({{ first_start_of_run(":process_key", "(select scheduled_ms from latest_run)") }}, :from_ms) {{ from_nothing }};

-- name: cases
-- In the columns of dbml.schedules.matching.Case. With the bound as a plain number, a planner sees how few they are.
select
    c.case_key, c.started_ms, {{ finished_ms("c") }} as finished_ms,
    matched.started_ms as matched_start_ms, matched.scheduled_ms,
    (select count(*) from dbml_case_marks mark where mark.case_key = c.case_key and mark.reason = 'manual') as is_manual
from dbml_case_facts c
left join dbml_case_runs matched on matched.case_key = c.case_key
where c.process_key = :process_key and c.started_ms >= :since_ms
    -- A case that has a triggered run keeps it, also once its process has a calendar.
    and (
        select r.trigger_kind from dbml_scheduled_runs r where r.process_key = :process_key and r.scheduled_ms = matched.scheduled_ms
    ) is null
order by c.started_ms, c.case_key;

-- name: slots
select scheduled_ms, until_ms, is_inferred
from dbml_scheduled_runs
where process_key = :process_key and trigger_kind is null and scheduled_ms >= coalesce(
    (select max(scheduled_ms) from dbml_scheduled_runs where process_key = :process_key and scheduled_ms <= :since_ms), 0
)
order by scheduled_ms;

-- name: drop_run
delete from dbml_case_runs where case_key = :case_key;

-- name: set_mark
delete from dbml_case_marks where case_key = :case_key and reason = 'manual';
insert into dbml_case_marks (case_key, reason) select {{ bigint(":case_key") }}, 'manual' {{ from_nothing }} where :is_manual = 1;
insert into dbml_process_queue (consumer, process_key) values ('statistics', :process_key);
