-- One row per run of dbml_forecast, with its trouble, its progress, the run that holds it up and how many it holds up.
-- Run numbers last for one tick.
{% from "health/_stale.sql" import is_stale %}
{% from "web/_steps.sql" import has_failed %}
with held as (
    select cause_number, count(*) as run_count from dbml_run_forecasts where cause_number <> run_number group by cause_number
)
select
    f.run_number,
    p.process,
    k.case_id,
    f.state,
    case
        when f.state in ('blocked', 'failed', 'abandoned', 'overdue', 'waiting_for_file') then 'stopped'
        when f.deadline_ms < (select forecast_ms from dbml_state) then 'late'
        when f.state = 'blocked_upstream' then 'held_up'
    end as trouble,
    {% for name, column in [
        ("trouble", "trouble"), ("scheduled", "scheduled"), ("expected_start", "start"),
        ("eta", "eta"), ("eta_low", "low"), ("eta_high", "high"), ("deadline", "deadline"),
    ] %}
    {{ utc_time("f." ~ column ~ "_ms") }} as {{ name }}_at,
    {% endfor %}
    f.miss_probability,
    {{ seconds("f.deadline_ms - f.eta_ms") }} as slack_seconds,
    100 * {{ real("s.elapsed_ms") }} / (s.elapsed_ms + s.remaining_ms) as percent_complete,
    {{ seconds("f.eta_ms - s.started_ms - s.usual_ms") }} as delay_seconds,
    f.waiting_on,
    f.reason,
    (select count(*) from dbml_flags flag where flag.case_key = f.case_key) as flag_count,
    coalesce(held.run_count, 0) as held_run_count,
    cause.run_number as cause_run_number,
    cause_process.process as cause_process,
    cause_case.case_id as cause_case_id,
    case when next_run.run_number is null then 0 else 1 end as is_next,
    {{ local_time("f.eta_ms") }} as eta_local,
    {{ local_time("f.deadline_ms") }} as deadline_local,
    f.case_key,
    {{ is_stale() }} as is_stale,
    (
        select min(a.activity)
        from dbml_case_facts c
        {# Otherwise PostgreSQL prices the test of every step, and compiles the whole view for longer than it runs. #}
        {% call join_by_index("dbml_step_facts", "step") %}step.case_key = c.case_key and step.error_count > 0{% endcall %}
        {{ lookup }} dbml_activities a on a.activity_key = step.activity_key
        where c.case_key = f.case_key and c.error_count > 0 and {{ has_failed("step") }}
    ) as failed_activity
from dbml_forecast_rows f
join dbml_processes p on p.process_key = f.process_key
left join dbml_case_keys k on k.case_key = f.case_key
left join dbml_latest_scores s on s.case_key = f.case_key
left join held on held.cause_number = f.run_number
left join dbml_next_runs next_run on next_run.run_number = f.run_number
left join dbml_run_forecasts cause on cause.run_number = f.cause_number and f.cause_number <> f.run_number
left join dbml_processes cause_process on cause_process.process_key = cause.process_key
left join dbml_case_keys cause_case on cause_case.case_key = cause.case_key
