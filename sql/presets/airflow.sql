-- Airflow 2.10 and 3. A DAG is a process, a DAG run a case, and each task or mapped task a step.
-- A mapped task gives task[0], task[1] and so on. Each try is an attempt, a sensor starts at its first poke, and clearing
-- a run reopens its case. A paused DAG has no scheduled runs. A slice is 125 runs.
-- Up to 3.3, earlier tries are in task_instance_history. From 3.4 they stay in task_instance.
-- tables: dag_run, task_instance, task_instance_history, task_reschedule, dag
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
{% set past_tries = "task_instance" if keeps_tries else "task_instance_history" %}
{% set try_tables = ["task_instance"] if keeps_tries else ["task_instance", "task_instance_history"] %}

-- name: events
-- Every row takes its place in the order from its run, so that an open run is read with all its tasks.
select
    r.dag_id as process, r.run_id as case_id, {{ text("null") }} as activity,
    r.start_date as started_at, r.end_date as ended_at,
    case r.state when 'success' then 'case_end' when 'failed' then 'case_failed' else 'running' end as status,
    'run ' || r.id as row_key, r.id as row_order, r.updated_at as changed_at
from dag_run r
{% for tries in try_tables %}
union all
select
    r.dag_id, r.run_id,
    t.task_id || case when t.{{ map_index }} >= 0 then '[' || t.{{ map_index }} || ']' else '' end,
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
    {{ text("t.id") if keeps_tries else "r.id || ' ' || t.task_id || ' ' || t.map_index || ' ' || t.try_number" }},
    r.id, r.updated_at
from dag_run r
join {{ tries }} t on t.dag_id = r.dag_id and t.run_id = r.run_id
-- In the other states, the dates are missing, or left over from the try before.
where t.state in ('running', 'deferred', 'up_for_reschedule', 'success', 'failed', 'up_for_retry', 'skipped')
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
    'cleared ' || r.id || ' ' || r.clear_number, r.id, r.updated_at
from dag_run r
where r.clear_number > 0 and exists (
    select 1 from {{ past_tries }} t where t.dag_id = r.dag_id and t.run_id = r.run_id and t.end_date < r.start_date
);

-- name: order
select id as row_order from dag_run;

-- name: schedules
{% if dialect != "oracle" %}
-- An interval counts from a start that this table does not hold, so dbml infers those schedules from the runs.
select
    dag_id as process,
    case
        when is_off or calendar in ('None', 'null', '@once', '@continuous') then 'none'
        when calendar like '%Asset' or calendar = 'Dataset' then 'none'
        else calendar
    end as calendar
from (
    select
        dag_id,
        {% if is_2 %}
        is_paused or not is_active as is_off, replace(coalesce(schedule_interval, 'None'), '"', '') as calendar
        {% else %}
        is_paused or is_stale as is_off, replace(coalesce(timetable_summary, 'None'), ', ', '; ') as calendar
        {% endif %}
    from dag
) dags
where is_off or calendar not like '%:%';
{% endif %}

-- name: dependencies
{% set asset = "dataset" if is_2 else "asset" %}
select distinct consumer.dag_id as process, producer.dag_id as depends_on
from dag_schedule_{{ asset }}_reference consumer
join task_outlet_{{ asset }}_reference producer on producer.{{ asset }}_id = consumer.{{ asset }}_id;
