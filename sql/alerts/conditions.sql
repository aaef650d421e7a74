-- What alerts are raised from.
{% from "schedules/_rules.sql" import case_of_run, finished_ms %}

-- name: failing_jobs
-- A delivery that fails cannot be told by a delivery, and rows from the future are no job.
select job, last_error from dbml_health where is_failing = 1 and job not in ('alerts', 'future_rows') order by job;

-- name: runs
-- The runs in trouble or at risk, those held up by another, and the causes of all these.
select f.*, p.process, k.case_id, case when f.state in ('blocked', 'failed', 'abandoned') then 1 else 0 end as is_down
from dbml_forecast_rows f
join dbml_processes p on p.process_key = f.process_key
left join dbml_case_keys k on k.case_key = f.case_key
where f.trouble_ms is not null or f.miss_probability >= :least_probability or f.cause_number <> f.run_number
    or f.run_number in (select cause_number from dbml_run_forecasts where cause_number <> run_number)
order by f.run_number;

-- name: missed_meanwhile
-- Runs whose deadline passed since the last look, and that have already left the forecast.
with passed as {{ materialized }} (
    select r.process_key, r.scheduled_ms, r.deadline_ms, {{ case_of_run("r", ":now_ms") }} as case_key
    from dbml_scheduled_runs r
    where r.until_ms > :since_ms - {{ 2 * day_ms }} and r.deadline_ms >= :since_ms and r.deadline_ms < :now_ms
)
select
    r.process_key, r.scheduled_ms, r.deadline_ms, r.case_key, p.process, k.case_id,
    case when {{ finished_ms("c") }} <= :now_ms then {{ finished_ms("c") }} end as ended_ms
from passed r
join dbml_processes p on p.process_key = r.process_key
left join dbml_case_facts c on c.case_key = r.case_key
left join dbml_case_keys k on k.case_key = r.case_key
where coalesce({{ finished_ms("c") }}, :now_ms) > r.deadline_ms
    and not exists (select 1 from dbml_run_forecasts f where f.process_key = r.process_key and f.scheduled_ms = r.scheduled_ms)
order by r.deadline_ms, r.process_key;

-- name: flags
-- Each case's first flag of a kind. A single step that runs long is left to the deadline's probability.
select f.case_key, k.process_key, p.process, k.case_id, f.reason
from dbml_flags f
{{ lookup }} dbml_case_keys k on k.case_key = f.case_key
{{ lookup }} dbml_processes p on p.process_key = k.process_key
where f.flagged_ms > :since_ms and f.flagged_ms <= :now_ms and f.occurred_ms > :after_ms
    and f.kind in ('slow', 'fast', 'skipped_step', 'few_rows')
    and not exists (
        select 1 from dbml_flags earlier
        where earlier.case_key = f.case_key and earlier.kind = f.kind and (
            earlier.flagged_ms < f.flagged_ms or (earlier.flagged_ms = f.flagged_ms and earlier.activity_key < f.activity_key)
        )
    )
order by f.case_key, f.kind;
