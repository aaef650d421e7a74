-- One row per run of dbml_forecast, with its standing, its progress, the run that holds it up and how many it holds up.
-- Run numbers last for one tick.
{% from "health/_stale.sql" import is_stale %}
{% from "reports/_steps.sql" import has_failed %}
{# A job inside the database scores but does not forecast, so the score may be the newer. #}
{% set state = "coalesce(s.state, f.state)" %}
{# A step's deadline counts as its run's. #}
{% macro of_run_or_step(test) -%}
(f.{{ test }} or exists (select 1 from dbml_latest_steps own where own.run_number = f.run_number and own.{{ test }}))
{%- endmacro %}
{% set at_risk = of_run_or_step("miss_probability >= (select alert_probability from dbml_state)") %}
{# A run has the first standing that applies. #}
{% set standings = {
    "stopped": state ~ " in ('blocked', 'failed', 'abandoned', 'overdue', 'waiting_for_file')",
    "late": of_run_or_step("deadline_ms < (select forecast_ms from dbml_state)"),
    "at_risk": at_risk,
    "held_up": state ~ " = 'blocked_upstream'",
    "flagged": "exists (select 1 from dbml_flags flag where flag.case_key = f.case_key)",
    "running": state ~ " = 'running'",
    "waiting": "1 = 1",
} %}
{% macro first_of(names) %}case {% for name in names %}when {{ standings[name] }} then '{{ name }}' {% endfor %}end{% endmacro %}
with held as (
    select cause_number, count(*) as run_count from dbml_run_forecasts where cause_number <> run_number group by cause_number
)
select
    f.run_number,
    p.process,
    k.case_id,
    {{ state }} as state,
    {{ first_of(["stopped", "late", "held_up"]) }} as trouble,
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
    ) as failed_activity,
    {{ first_of(standings) }} as standing,
    case {% for condition in standings.values() %}when {{ condition }} then {{ loop.index }} {% endfor %}end as urgency,
    case when {{ at_risk }} then 1 else 0 end as is_at_risk,
    {{ seconds("s.usual_ms") }} as usual_seconds,
    f.parent_number,
    holder.process as waiting_on_process
from dbml_forecast_rows f
join dbml_processes p on p.process_key = f.process_key
left join dbml_case_keys k on k.case_key = f.case_key
left join dbml_latest_scores s on s.case_key = f.case_key
left join held on held.cause_number = f.run_number
left join dbml_next_runs next_run on next_run.run_number = f.run_number
left join dbml_run_forecasts cause on cause.run_number = f.cause_number and f.cause_number <> f.run_number
left join dbml_processes cause_process on cause_process.process_key = cause.process_key
left join dbml_case_keys cause_case on cause_case.case_key = cause.case_key
left join dbml_run_forecasts root on root.run_number = f.root_number
left join dbml_processes holder on holder.process_key = root.process_key
