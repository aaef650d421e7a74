-- What training may learn from.
{% from "events/_rules.sql" import net_time_left %}
{% from "features/_rules.sql" import is_logged_as %}
{% from "statistics/_hung.sql" import hung_limits %}
{% set attributes -%}
(select logged.attributes from dbml_events logged where {{ is_logged_as("e", "logged") }} {{ first_rows(1) }})
{%- endset %}

-- name: choose
{{ clear("dbml_work_training_cases") }}
insert into dbml_work_training_cases
select case_key, process_key, started_ms, past_ended_ms, past_net_ms
from dbml_case_facts
where past_ended_ms <= :until_ms and started_ms <= :last_start_ms and past_net_ms > 0;

-- Hung cases are judged afresh, because the stored limits know about later ones.
delete from dbml_work_training_cases
where case_key in (
    select c.case_key
    {% set counts = "(select process_key, count(*) as case_count from dbml_work_training_cases group by process_key)" %}
    from ({{ hung_limits(counts, "dbml_work_training_cases") }}) hung
    join dbml_work_training_cases c on c.process_key = hung.process_key and c.net_ms > hung.hung_after_ms
    union all
    -- Outliers stay in: they are the tail that intervals need.
    select case_key from dbml_case_marks where reason in ('by_user', 'manual')
) and case_key not in (select case_key from dbml_case_marks where reason = 'kept');

select
    c.case_key, c.process_key, c.started_ms, c.ended_ms,
    (select max(e.event_number) from dbml_clean_events e where e.case_key = c.case_key and e.occurred_ms = c.ended_ms)
        as event_count
from dbml_work_training_cases c
-- The last ones validate. The last to start would all be short, as the long ones among those are still open.
order by c.ended_ms, c.case_key;

-- name: starts
select process_key, started_ms from dbml_case_facts where started_ms <= :last_start_ms;

-- name: busy_share
-- The time in steps with a logged start, over the time in cases.
select {{ real("sum(busy_ms)") }} / sum(gross_ms)
from (
    select
        c.ended_ms - c.started_ms as gross_ms,
        (
            select coalesce(sum(a.ended_ms - a.started_ms), 0) from dbml_attempts a
            where a.case_key = c.case_key and a.is_start_logged = 1 and a.ended_ms <= c.ended_ms
        ) as busy_ms
    from dbml_work_training_cases c
    where c.process_key = :process_key
) cases;

-- name: events
-- Of the training cases that dbml_work_requests names.
select
    c.process_key, c.case_key, e.activity_key, e.event_type, e.event_number, c.net_ms,
    c.ended_ms - e.occurred_ms as remaining_ms, {{ attributes }} as attributes
from dbml_work_requests wanted
{{ lookup }} dbml_work_training_cases c on c.case_key = wanted.case_key
{% call join_by_index("dbml_clean_events", "e") %}e.case_key = c.case_key and e.occurred_ms <= c.ended_ms{% endcall %}
order by c.started_ms, c.case_key, e.event_number;

-- name: newest_events
select
    c.case_key, case when c.ended_ms <= :known_ms then 0 else 1 end as is_open, e.event_number,
    {{ attributes }} as attributes
from (
    select case_key, started_ms, ended_ms from dbml_case_facts
    where process_key = :process_key and started_ms <= :known_ms
    order by started_ms desc, case_key desc
    {{ first_rows(50) }}
) c
{% call join_by_index("dbml_clean_events", "e") %}e.case_key = c.case_key and e.event_number <= 200{% endcall %}
where e.occurred_ms <= :known_ms
order by c.started_ms desc, c.case_key desc, e.event_number;

-- name: targets
select
    m.moment_key, m.case_key, m.at_ms, m.event_number as seen_number,
    {{ net_time_left("m.case_key", "m.at_ms", "c.past_ended_ms") }} as remaining_ms
from dbml_work_moments m
{{ lookup }} dbml_case_facts c on c.case_key = m.case_key;
