-- What the forecast by step reads, as of :now_ms, and the dependencies between steps.
{% from "statistics/_history.sql" import is_comparable %}

-- name: history
-- One row per step of a process's latest finished runs, as each stood when it first finished. Recency 1 is the latest.
with latest as {{ materialized }} (
    select case_key, started_ms, past_ended_ms, past_net_ms
    from dbml_case_facts
    where process_key = :process_key and past_ended_ms <= :now_ms and {{ is_comparable }}
    order by past_ended_ms desc, case_key desc {{ first_rows(":run_count") }}
),
runs as {{ materialized }} (
    select
        row_number() over (order by past_ended_ms desc, case_key desc) as recency, case_key,
        {{ weekday(day_number(local_ms("started_ms"))) }} as weekday, past_net_ms
    from latest
)
select
    r.recency, r.case_key, r.weekday, r.past_net_ms as run_ms, s.activity_key, s.past_before_ms,
    r.past_net_ms - s.past_after_ms as end_ms, s.past_net_ms, s.past_error_count, s.attempt_count
from runs r
{% call join_by_index("dbml_step_facts", "s") %}s.case_key = r.case_key{% endcall %}
where s.past_net_ms is not null;

-- name: has_logged_starts
select max(is_start_logged) from dbml_attempts where case_key = :case_key;

-- name: attempts
-- A step whose start is not logged is known only once it has ended.
select activity_key, started_ms, case when ended_ms <= :now_ms then ended_ms end as ended_ms, outcome
from dbml_attempts
where case_key = :case_key and case is_start_logged when 1 then started_ms else ended_ms end <= :now_ms
order by activity_key, start_number;

-- name: activities
select activity, activity_key from dbml_activities where process_key = :process_key;

-- name: given_links
select activity_key, parent_key from dbml_step_links where process_key = :process_key and origin <> 'learned';

-- name: clear_learned
delete from dbml_step_links where process_key = :process_key and origin = 'learned';
