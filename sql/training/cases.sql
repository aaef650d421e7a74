-- What training may learn from.
{% from "events/_rules.sql" import net_time_left %}
{% from "statistics/_hung.sql" import hung_limits %}

-- name: choose
{{ clear("dbml_work_training_cases") }}
insert into dbml_work_training_cases
select case_key, process_key, started_ms, past_ended_ms, past_net_ms
from dbml_case_facts
where past_ended_ms <= :until_ms and past_net_ms > 0;

-- Hung cases are judged afresh, because the stored limits know about later ones.
delete from dbml_work_training_cases
where case_key in (
    select c.case_key
    from ({{ hung_limits("dbml_work_training_cases") }}) hung
    join dbml_work_training_cases c on c.process_key = hung.process_key and c.net_ms > hung.hung_after_ms
    union all
    select case_key from dbml_case_marks
);

select
    c.case_key, c.process_key, c.started_ms, c.ended_ms,
    (select max(e.event_number) from dbml_clean_events e where e.case_key = c.case_key and e.occurred_ms = c.ended_ms)
        as event_count
from dbml_work_training_cases c
order by c.started_ms, c.case_key;

-- name: targets
select m.moment_key, m.case_key, m.at_ms, {{ net_time_left("m.case_key", "m.at_ms", "c.past_ended_ms") }} as remaining_ms
from dbml_work_moments m
{{ lookup }} dbml_case_facts c on c.case_key = m.case_key;
