-- What the next-step models learn from.
{% from "structure/_traces.sql" import select_steps %}
{% set is_learnable %}c.state = 'finished' and c.event_count > 0 and c.ended_ms <= :until_ms
    and not exists (select 1 from dbml_case_marks mark where mark.case_key = c.case_key and mark.reason = 'by_user')
{%- endset %}

-- name: processes
select p.process_key, p.process, totals.case_count, totals.mean_events, totals.last_ended_ms
from (
    select c.process_key, count(*) as case_count, avg({{ real("c.event_count") }}) as mean_events, max(c.ended_ms) as last_ended_ms
    from dbml_case_facts c
    where {{ is_learnable }}
    group by c.process_key
) totals
join dbml_processes p on p.process_key = totals.process_key
order by p.process;

-- name: new_count
select count(*) from dbml_case_facts c where c.process_key = :process_key and c.ended_ms > :after_ms and {{ is_learnable }};

-- name: latest
-- The steps of a process's latest cases. A case's number is its place among them, by its start.
{% set latest_cases %}(
    select case_key, -row_number() over (order by started_ms desc, case_key desc) as case_number
    from (
        select c.case_key, c.started_ms from dbml_case_facts c
        where c.process_key = :process_key and {{ is_learnable }}
        order by c.started_ms desc, c.case_key desc {{ first_rows(":case_count") }}
    ) recent
) t{% endset %}
{{ select_steps(latest_cases, "t.case_number") }};

-- name: activities
select activity_key, activity from dbml_activities where process_key = :process_key;
