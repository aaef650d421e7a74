-- One row per moment and step that shows where its case stands: each active step; or else each failed step that
-- the case has stopped at; or else the last one to end.
-- key: moment_key
{% from "features/_rules.sql" import most_current_steps %}
{% from "features/_stops.sql" import stopping_steps %}
with wanted as (
    select distinct case_key from dbml_work_moments
),
active_steps as {{ materialized }} (
    select m.moment_key, m.history_key, a.activity_key, m.at_ms - a.started_ms as since_ms
    from wanted
    {% call join_by_index("dbml_attempts", "a") %}a.case_key = wanted.case_key{% endcall %}
    {{ lookup }} dbml_work_moments m
        on m.case_key = a.case_key and m.event_number >= a.start_number
        and m.event_number < coalesce(a.end_number, 2000000000)
    where a.is_start_logged = 1
),
-- Each kept step is looked up in many runs. Of a wide fan-out, those furthest from their end in the last run will do.
{% set in_order %}
    partition by s.moment_key order by abs(latest.past_net_ms - s.since_ms) desc nulls last, s.since_ms desc, s.activity_key
{% endset %}
ranked as (
    select
        s.moment_key, s.activity_key, s.since_ms,
        row_number() over ({{ in_order }}) as step_rank,
        count(*) over ({{ in_order }} rows between unbounded preceding and unbounded following) as active_count
    from active_steps s
    {% call left_join_by_index("dbml_step_facts", "latest") %}
        latest.case_key = s.history_key and latest.activity_key = s.activity_key
    {% endcall %}
),
idle_moments as {{ materialized }} (
    select moments.* from dbml_work_moments moments
    left join active_steps on active_steps.moment_key = moments.moment_key
    where active_steps.moment_key is null
),
{{ stopping_steps("idle_moments") }}
select {{ bigint("moment_key") }} as moment_key, activity_key, 'active' as standing, since_ms, active_count
from ranked
where step_rank <= {{ most_current_steps }}
union all
select {{ bigint("moment_key") }}, activity_key, 'error', since_ms, 0 from stopping_steps
union all
select {{ bigint("m.moment_key") }}, e.activity_key, e.event_type, m.at_ms - e.occurred_ms, 0
from (
    select idle.* from idle_moments idle
    left join stopping_steps stopped on stopped.moment_key = idle.moment_key
    where stopped.moment_key is null
) m
{% call join_first_rows(1, "dbml_clean_events", "e", "case_key, occurred_ms, event_number") %}
    where case_key = m.case_key and occurred_ms <= m.last_row_ms and event_number <= m.event_number
        and activity_key <> 0 and event_type in ('start', 'complete', 'error')
    order by occurred_ms desc, event_number desc
{% endcall %}
