-- The invocations of dbt that are loaded, and the move of a retry's events to the case that it belongs to.
{% macro case_of(process, case_id) -%}
(
    select k.case_key from dbml_processes p
    join dbml_case_keys k on k.process_key = p.process_key
    where p.process = {{ process }} and k.case_id = {{ case_id }}
)
{%- endmacro %}
{% set old_case = case_of(":case_process", ":case_id") %}
{% set own_events %}case_key = {{ old_case }} and occurred_ms between :started_ms and :ended_ms{% endset %}

-- name: add
delete from dbml_dbt_invocations where process = :process and invocation_id = :invocation_id;

insert into dbml_dbt_invocations (process, invocation_id, started_ms, ended_ms, is_retry, has_failed, case_process, case_id)
values (:process, :invocation_id, :started_ms, :ended_ms, :is_retry, :has_failed, :case_process, :case_id);

-- name: with_retries
select process, invocation_id, started_ms, ended_ms, is_retry, has_failed, case_process, case_id
from dbml_dbt_invocations
where process = :process and exists (select 1 from dbml_dbt_invocations r where r.process = :process and r.is_retry = 1)
order by started_ms, invocation_id;

-- name: name_case
{% call queue_cases() %}select case_key from dbml_case_keys where case_key = {{ old_case }}{% endcall %}
{{ clear("dbml_work_names") }}
insert into dbml_work_names (item, process, name) values (0, :to_process, :to_case_id);

-- name: name_steps
{{ clear("dbml_work_names") }}
insert into dbml_work_names (item, process, name)
select activity_key, {{ text(":to_process") }}, activity
from dbml_activities
where activity_key in (select activity_key from dbml_events where {{ own_events }});

-- name: move
update dbml_events
set
    case_key = {{ case_of(":to_process", ":to_case_id") }},
    activity_key = coalesce((
        select a.activity_key
        from dbml_activities given
        join dbml_processes p on p.process = :to_process
        join dbml_activities a on a.process_key = p.process_key and a.activity = given.activity
        where given.activity_key = dbml_events.activity_key
    ), 0)
where {{ own_events }};

update dbml_dbt_invocations set case_process = :to_process, case_id = :to_case_id
where process = :process and invocation_id = :invocation_id;
