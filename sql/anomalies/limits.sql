-- Fills dbml_work_limits for the profiles that a tick has just fitted, one to a process.
{% from "anomalies/_rules.sql" import limit_runs, newly_closed_cases %}
{% from "history/_profile.sql" import latest_runs, same_profile %}
insert into dbml_work_expected_runs (process_key, case_key, recency, started_ms, log_net, log_expected)
with predecessors as (
    select
        run.process_key, run.case_key, run.recency, run.started_ms, run.log_net,
        earlier.log_net - other.effect + own.effect as foretold,
        row_number() over (partition by run.case_key order by earlier.log_net - other.effect) as earlier_rank,
        count(*) over (partition by run.case_key) as earlier_count
    from dbml_work_profile_runs run
    {{ lookup }} dbml_work_weekday_effects own on {{ same_profile("own", "run") }} and own.weekday = run.weekday
    {% call join_by_index("dbml_work_profile_runs", "earlier") %}
        {{ same_profile("earlier", "run") }} and earlier.recency between run.recency + 1 and run.recency + {{ latest_runs }}
    {% endcall %}
    {{ lookup }} dbml_work_weekday_effects other on {{ same_profile("other", "run") }} and other.weekday = earlier.weekday
    -- Runs that are older, and yet to be judged, come from a load of history.
    where run.recency <= {{ limit_runs }} or run.case_key in (select c.case_key from {{ newly_closed_cases() }})
)
select process_key, case_key, recency, started_ms, log_net, {{ median("foretold", "earlier_rank", "earlier_count") }}
from predecessors
where earlier_count >= 3
group by process_key, case_key, recency, started_ms, log_net;
{{ analyze("dbml_work_expected_runs") }}
{{ fill("dbml_work_limits") }}
