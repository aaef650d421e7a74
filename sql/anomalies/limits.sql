-- Fills dbml_work_limits for the profiles that a tick has just fitted, one to a process.
{% from "anomalies/_rules.sql" import limit_runs, newly_closed_cases %}
{% from "history/_profile.sql" import latest_runs, same_profile %}
insert into dbml_work_expected_runs (process_key, case_key, recency, started_ms, log_net, log_expected)
with runs as {{ materialized }} (
    select
        run.process_key, run.case_key, run.recency, run.started_ms, run.log_net, day.effect,
        {{ least(latest_runs, "count(*) over (partition by run.process_key) - run.recency") }} as earlier_count
    from dbml_work_profile_runs run
    {{ lookup }} dbml_work_weekday_effects day on {{ same_profile("day", "run") }} and day.weekday = run.weekday
),
predecessors as (
    select
        run.case_key, run.earlier_count, earlier.log_net - earlier.effect as log_typical,
        row_number() over (partition by run.case_key order by earlier.log_net - earlier.effect) as earlier_rank
    from runs run
    cross join ({% for back in range(1, latest_runs + 1) %}select {{ back }} as back {{ from_nothing }}{{ " union all " if not loop.last }}{% endfor %}) steps
    {{ lookup }} runs earlier on earlier.process_key = run.process_key and earlier.recency = run.recency + steps.back
    -- Runs that are older, and yet to be judged, come from a load of history.
    where run.earlier_count >= 3 and (run.recency <= {{ limit_runs }} or run.case_key in (select c.case_key from {{ newly_closed_cases() }}))
),
levels as (
    select case_key, avg(log_typical) as log_typical
    from predecessors
    where abs(2 * earlier_rank - earlier_count - 1) <= 1
    group by case_key
)
select run.process_key, run.case_key, run.recency, run.started_ms, run.log_net, levels.log_typical + run.effect
from levels
{{ lookup }} runs run on run.case_key = levels.case_key;
{{ analyze("dbml_work_expected_runs") }}
{{ fill("dbml_work_limits") }}
