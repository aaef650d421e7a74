-- One row per step of the checked cases that is active or has newly ended, as it stood at the check, beside its profile.
{% from "anomalies/_rules.sql" import is_known_by, pace %}
{% from "history/_profile.sql" import join_profiles, on_weekday %}
with fresh_steps as {{ materialized }} (
    select distinct c.case_key, c.process_key, c.state, c.local_day, c.started_ms, c.at_ms, c.until_ms, a.activity_key
    from dbml_work_checks c
    {{ lookup }} dbml_attempts a on a.case_key = c.case_key
    where c.checked_ms is not null and (a.ended_ms is null or a.ended_ms > c.checked_ms) and {{ is_known_by("a", "c.until_ms") }}
),
attempts as (
    select
        s.*, a.started_ms as attempt_started_ms,
        case when a.ended_ms <= s.until_ms then a.ended_ms else s.until_ms end as ended_ms,
        case when a.ended_ms <= s.until_ms then a.outcome else 'active' end as outcome,
        case when a.ended_ms <= s.until_ms and a.outcome = 'complete' then a.row_count end as row_count,
        -- A step with no logged start must not be charged with the wait for a restart.
        case when a.is_start_logged = 0 and exists (
            select 1 from dbml_restart_gaps gap
            where gap.case_key = a.case_key and gap.until_ms = a.ended_ms and gap.known_ms <= s.at_ms
        ) then 0 else 1 end as is_charged
    from fresh_steps s
    {% call join_by_index("dbml_attempts", "a") %}a.case_key = s.case_key and a.activity_key = s.activity_key{% endcall %}
    where {{ is_known_by("a", "s.until_ms") }}
),
steps as (
    select
        case_key, process_key, state, local_day, started_ms, at_ms, until_ms, activity_key,
        min(attempt_started_ms) as step_started_ms,
        max(ended_ms) as ended_ms,
        max(case when outcome = 'active' then 1 else 0 end) as is_active,
        {{ bigint("sum(is_charged * (ended_ms - attempt_started_ms))") }} as net_ms,
        -- Time lost in failed attempts is the error's doing, and no overrun.
        {{ bigint("sum(case when outcome in ('active', 'complete') then is_charged * (ended_ms - attempt_started_ms) else 0 end)") }}
            as working_ms,
        {{ bigint("sum(row_count)") }} as row_count
    from attempts
    group by case_key, process_key, state, local_day, started_ms, at_ms, until_ms, activity_key
),
-- A running sum, since a sum for each step would take a long case with many restarts quadratic time.
{% set details = "process_key, state, local_day, started_ms, at_ms, until_ms, activity_key, ended_ms, is_active, net_ms, working_ms, row_count" %}
with_restarts as {{ materialized }} (
    select timeline.*, sum(gap_ms) over (partition by case_key order by step_started_ms) as restart_before_ms
    from (
        select case_key, step_started_ms, {{ bigint("0") }} as gap_ms, {{ details }} from steps
        union all
        select gap.case_key, gap.until_ms, gap.until_ms - gap.from_ms{% for _ in details.split(", ") %}, null{% endfor %}
        from dbml_work_checks c
        {{ lookup }} dbml_restart_gaps gap on gap.case_key = c.case_key
        where c.checked_ms is not null and gap.known_ms <= c.at_ms
    ) timeline
),
profiled as {{ materialized }} (
    select
        s.*, s.step_started_ms - s.started_ms - {{ bigint("s.restart_before_ms") }} as before_ms,
        {{ on_weekday("usual_ms") }} as usual_ms, {{ on_weekday("usual_before_ms", 1) }} as usual_before_ms,
        step.usual_rows, step.is_repeated, step.follows_pace, step.slow_limit, run.usual_ms as usual_run_ms
    from with_restarts s
    {{ join_profiles("s.process_key", "s.local_day", "s.activity_key") }}
)
select
    case_key, {{ details }}, usual_ms, usual_rows, is_repeated, usual_run_ms,
    -- A run that is slow all over, as with a large volume, makes no single step an overrun.
    (usual_ms + 1000) * exp(slow_limit) * case when follows_pace = 1 then {{ pace("before_ms", "usual_before_ms", "usual_ms") }} else 1 end
        - 1000 as overrun_ms
from profiled
where activity_key <> 0 and slow_limit is not null
