-- One row per profile and time that it rests on: those of whole runs, as activity 0, and of the steps of the recent runs.
{% from "history/_profile.sql" import log_time, recent_runs, same_profile %}
with runs as {{ materialized }} (
    select run.*, day.effect
    from dbml_work_profile_runs run
    {{ lookup }} dbml_work_weekday_effects day on {{ same_profile("day", "run") }} and day.weekday = run.weekday
    where run.is_current = 1
)
{% for is_every_step in [true, false] %}
select
    run.process_key, run.as_of_ms, {{ bigint("s.activity_key") }} as activity_key, run.is_recent, run.is_latest, run.effect,
    {{ log_time("s.past_net_ms") }} as log_net,
    {{ log_time("abs(s.past_before_ms)") }} - run.effect as log_before,
    ln({{ real("abs(s.past_row_count) + 1") }}) as log_rows,
    s.attempt_count - s.error_count as success_count
from (
    select distinct process_key, as_of_ms, activity_key from dbml_work_profile_requests
    where activity_key {{ "is null" if is_every_step else "<> 0" }}
) wanted
{{ lookup }} runs run on {{ same_profile("run", "wanted") }} and run.recency <= {{ recent_runs }}
{{ lookup }} dbml_step_facts s on s.case_key = run.case_key {{ "" if is_every_step else "and s.activity_key = wanted.activity_key" }}
where s.past_net_ms is not null
union all
{% endfor %}
select process_key, as_of_ms, 0, is_recent, is_latest, effect, log_net, null, null, 1
from runs
