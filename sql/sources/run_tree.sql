-- Which run is part of which, for systems that link them by parent.
{% macro case_of(process, run_id) -%}
(
    select k.case_key from dbml_processes p
    join dbml_case_keys k on k.process_key = p.process_key
    where p.process = {{ process }} and k.case_id = {{ run_id }}
)
{%- endmacro %}
{% set adopted = case_of(":process", ":run_id") %}

-- name: runs
select t.run_id, t.process, t.parent_id from dbml_work_names n {{ lookup }} dbml_run_tree t on t.run_id = n.name;

-- name: adopt
-- A run that was a case becomes a step of its root, and its own steps do too.
update dbml_run_tree set parent_id = :parent_id where run_id = :run_id;
{% call queue_cases() %}select {{ adopted }} as case_key {{ from_nothing }}{% endcall %}
{{ clear("dbml_work_names") }}
insert into dbml_work_names (item, process, name) values (0, :root_process, :root_id);

-- name: name_steps
-- Each item is the step's old key.
{{ clear("dbml_work_names") }}
insert into dbml_work_names (item, process, name)
select min(e.activity_key), {{ text(":root_process") }}, steps.name
from dbml_events e
join (
    select a.activity_key, a.activity as name from dbml_activities a
    join dbml_processes p on p.process_key = a.process_key
    where p.process = :process
    union all
    select 0, {{ text(":process") }} {{ from_nothing }}
) steps on steps.activity_key = e.activity_key
where e.case_key = {{ adopted }}
group by steps.name;

-- name: move
update dbml_events
set
    case_key = {{ case_of(":root_process", ":root_id") }},
    activity_key = (
        select a.activity_key from dbml_processes p
        join dbml_activities a on a.process_key = p.process_key
        where p.process = :root_process and a.activity = coalesce(
            (select old.activity from dbml_activities old where old.activity_key = dbml_events.activity_key), :process
        )
    ),
    event_type = case event_type when 'case_end' then 'complete' when 'case_failed' then 'error' else event_type end
where case_key = {{ adopted }};
