-- What alerts are raised from.
{% from "schedules/_rules.sql" import case_of_run, finish_of_step, finished_ms %}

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
        and r.scheduled_ms <= :now_ms
)
select
    r.process_key, r.scheduled_ms, r.deadline_ms, r.case_key, p.process, k.case_id, 0 as activity_key,
    case when {{ finished_ms("c") }} <= :now_ms then {{ finished_ms("c") }} end as ended_ms
from passed r
join dbml_processes p on p.process_key = r.process_key
left join dbml_case_facts c on c.case_key = r.case_key
left join dbml_case_keys k on k.case_key = r.case_key
where coalesce({{ finished_ms("c") }}, :now_ms) > r.deadline_ms
    and not exists (select 1 from dbml_run_forecasts f where f.process_key = r.process_key and f.scheduled_ms = r.scheduled_ms)
order by r.deadline_ms, r.process_key;

-- name: steps
-- The steps whose deadline is at risk or has passed. Any other trouble is told of their run.
select
    f.process_key, f.scheduled_ms, f.case_key, f.cause_number, f.reason, p.process, k.case_id,
    s.activity_key, a.activity, s.eta_ms, s.deadline_ms, s.miss_probability, {{ bigint("null") }} as trouble_ms
from dbml_latest_steps s
{{ lookup }} dbml_run_forecasts f on f.run_number = s.run_number
{{ lookup }} dbml_processes p on p.process_key = f.process_key
{{ lookup }} dbml_activities a on a.activity_key = s.activity_key
left join dbml_case_keys k on k.case_key = f.case_key
where s.miss_probability >= :least_probability
order by s.run_number, s.activity_key;

-- name: steps_missed_meanwhile
with passed as {{ materialized }} (
    select
        d.process_key, d.scheduled_ms, d.activity_key, d.deadline_ms, {{ case_of_run("d", ":now_ms") }} as case_key,
        {{ finish_of_step("d", "d.activity_key") }} as ended_ms
    from dbml_step_deadlines d
    {{ lookup }} dbml_scheduled_runs r on r.process_key = d.process_key and r.scheduled_ms = d.scheduled_ms
    where d.deadline_ms >= :since_ms and d.deadline_ms < :now_ms and r.scheduled_ms <= :now_ms
)
select
    d.process_key, d.scheduled_ms, d.deadline_ms, d.case_key, p.process, k.case_id, d.activity_key, a.activity,
    case when d.ended_ms <= :now_ms then d.ended_ms end as ended_ms
from passed d
join dbml_processes p on p.process_key = d.process_key
join dbml_activities a on a.activity_key = d.activity_key
left join dbml_case_keys k on k.case_key = d.case_key
where coalesce(d.ended_ms, :now_ms) > d.deadline_ms and not exists (
    select 1 from dbml_run_forecasts f
    {{ lookup }} dbml_latest_steps s on s.run_number = f.run_number and s.activity_key = d.activity_key
    where f.process_key = d.process_key and f.scheduled_ms = d.scheduled_ms
)
order by d.deadline_ms, d.process_key, d.activity_key;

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
