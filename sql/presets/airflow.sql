-- Airflow 2.10 to 3, on PostgreSQL, MySQL or SQLite. A DAG is a process, a DAG run a case, and each task a step.
-- A mapped task gives task[0], task[1] and so on. Each try is an attempt, a sensor starts at its first poke, and clearing
-- a run reopens its case. A task that is deferred or awaits input is an open step. A slice is 125 runs.
-- Up to 3.3, earlier tries are in task_instance_history. From 3.4 they stay in task_instance.
-- tables: dag_run, task_instance, task_instance_history, task_reschedule, dag, serialized_dag, deadline_alert
-- tables: dag_schedule_asset_reference, task_outlet_asset_reference
-- tables: dag_schedule_dataset_reference, task_outlet_dataset_reference
-- timezone: UTC
{% set columns = columns | default({}) %}
{% set is_2 = "schedule_interval" in columns.get("dag", []) %}
{% set keeps_tries = "region_index" in columns.get("task_instance", []) %}
{% set map_index = "region_index" if keeps_tries else "map_index" %}
{% macro same_task(a, b) -%}
{{ a }}.dag_id = {{ b }}.dag_id and {{ a }}.run_id = {{ b }}.run_id and {{ a }}.task_id = {{ b }}.task_id
    and {{ a }}.{{ map_index }} = {{ b }}.{{ map_index }}
{%- endmacro %}
{% macro concat() -%}
{{ "concat(" ~ varargs | join(", ") ~ ")" if dialect == "mysql" else varargs | join(" || ") }}
{%- endmacro %}
{% set is_serialized = "serialized_dag" in columns %}
{% macro from_dags(more) -%}
select
    d.dag_id as process,
    {% if is_2 %}
    d.is_paused or not d.is_active as is_off, replace(coalesce(d.schedule_interval, 'None'), '"', '') as summary,
    {% else %}
    d.is_paused or d.is_stale as is_off, coalesce(d.timetable_summary, 'None') as summary,
    {% endif %}
    {{ more }}
from dag d
{% if is_serialized %}
left join serialized_dag s on s.dag_id = d.dag_id
    {{ "and s.created_at = (select max(created_at) from serialized_dag other where other.dag_id = d.dag_id)" if not is_2 }}
{% endif %}
{%- endmacro %}
{% set past_tries = "task_instance" if keeps_tries else "task_instance_history" %}
{% set try_tables = ["task_instance"] if keeps_tries else ["task_instance", "task_instance_history"] %}

-- name: events
-- Every row takes its place in the order from its run, so that an open run is read with all its tasks.
select
    r.dag_id as process, r.run_id as case_id, {{ text("null") }} as activity,
    r.start_date as started_at, r.end_date as ended_at,
    case r.state when 'success' then 'case_end' when 'failed' then 'case_failed' else 'running' end as status,
    {{ concat("'run '", "r.id") }} as row_key, r.id as row_order, r.updated_at as changed_at
from dag_run r
{% for tries in try_tables %}
union all
select
    r.dag_id, r.run_id,
    case when t.{{ map_index }} >= 0 then {{ concat("t.task_id", "'['", "t." ~ map_index, "']'") }} else t.task_id end,
    -- Each poke of a sensor may overwrite start_date.
    coalesce({% if is_2 or tries == "task_instance" %}(
        select min(poke.start_date) from task_reschedule poke
        where {{ same_task("poke", "t") ~ " and poke.try_number = t.try_number" if is_2 else "poke.ti_id = t.id" }}
            and poke.start_date < t.start_date
    ){% else %}null{% endif %}, t.start_date),
    case when t.state in ('success', 'failed', 'up_for_retry', 'skipped') then t.end_date end,
    case
        when t.state in ('failed', 'up_for_retry') then 'error'
        -- A task that skips itself has run.
        when t.state in ('success', 'skipped') then 'complete'
        else 'running'
    end,
    {{ text("t.id") if keeps_tries else concat("r.id", "' '", "t.task_id", "' '", "t.map_index", "' '", "t.try_number") }},
    r.id, r.updated_at
from dag_run r
join {{ tries }} t on t.dag_id = r.dag_id and t.run_id = r.run_id
-- In the other states, the dates are missing, or left over from the try before.
where t.state in ('running', 'deferred', 'awaiting_input', 'up_for_reschedule', 'success', 'failed', 'up_for_retry', 'skipped')
    and (t.state <> 'skipped' or t.end_date > t.start_date) and t.start_date is not null
    {% if not keeps_tries and tries == "task_instance" %}
    and not exists (select 1 from task_instance_history h where {{ same_task("h", "t") }} and h.try_number = t.try_number)
    {% endif %}
{% endfor %}
-- Clearing a run erases its end. It had closed with its last task before the new start.
union all
select
    r.dag_id, r.run_id, null, null,
    (
        select max(t.end_date)
        from (
            {% for tries in try_tables %}
            {{ "union all" if not loop.first }} select dag_id, run_id, end_date from {{ tries }}
            {% endfor %}
        ) t
        where t.dag_id = r.dag_id and t.run_id = r.run_id and t.end_date < r.start_date
    ),
    case when exists (
        select 1 from {{ past_tries }} t
        where t.dag_id = r.dag_id and t.run_id = r.run_id and t.state = 'failed' and t.end_date < r.start_date
            {% for tries in try_tables %}
            and not exists (
                select 1 from {{ tries }} later
                where {{ same_task("later", "t") }} and later.try_number > t.try_number and later.end_date < r.start_date
            )
            {% endfor %}
    ) then 'case_failed' else 'case_end' end,
    {{ concat("'cleared '", "r.id", "' '", "r.clear_number") }}, r.id, r.updated_at
from dag_run r
where r.clear_number > 0 and exists (
    select 1 from {{ past_tries }} t where t.dag_id = r.dag_id and t.run_id = r.run_id and t.end_date < r.start_date
);

-- name: order
select id as row_order from dag_run;

-- name: schedules
-- This only shows whether a DAG has changed. dbml/sources/live/airflow_dags.py makes the schedules from the next block.
{% if dialect != "oracle" %}
{{ from_dags("s.dag_hash" if is_serialized else "null as dag_hash") }};
{% endif %}

-- name: dags
{% if dialect != "oracle" and "deadline_alert" in columns %}
{{ from_dags("s.data, s.data_compressed, a.reference, a.interval as allowed") }}
left join deadline_alert a on a.serialized_dag_id = s.id;
{% elif dialect != "oracle" %}
{{ from_dags(("s.data, s.data_compressed" if is_serialized else "null as data, null as data_compressed") ~ ", null as reference") }};
{% endif %}

-- name: dependencies
{% set asset = "dataset" if is_2 else "asset" %}
select distinct consumer.dag_id as process, producer.dag_id as depends_on
from dag_schedule_{{ asset }}_reference consumer
join task_outlet_{{ asset }}_reference producer on producer.{{ asset }}_id = consumer.{{ asset }}_id;
