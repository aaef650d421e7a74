-- Brings the rows in dbml_work_live_rows into the raw log. dbml/sources/live/log_rows.py lists the blocks in order.
{% from "cases/_reuse.sql" import with_later_runs %}
{% set this_source = "source_key = (select source_key from dbml_work_live_read)" %}
{% set time_faults = "'left to Python', 'missing time', 'ends before it starts', 'time without a zone'" %}
{% macro names(column) %}
{{ clear("dbml_work_names") }}
insert into dbml_work_names (item, process, name)
select row_number() over (order by min(position)), process, {{ column }}
from dbml_work_live_changes
where fault is null and {{ column }} is not null
group by process, {{ column }};
{{ analyze("dbml_work_names") }}
{% endmacro %}
{# A case that loses a row, or gets it back, is judged again. #}
{% macro queue_rejected(positions) %}
{% call queue_cases() %}
select k.case_key
from dbml_rejections r
{{ lookup }} dbml_processes p on p.process = r.process
{{ lookup }} dbml_case_keys k on k.process_key = p.process_key and k.case_id = r.case_id
where r.{{ this_source }} and r.position in (select position from dbml_work_live_changes where {{ positions }})
{% endcall %}
{% endmacro %}

-- name: begin
{{ clear("dbml_work_live_rows") }}
{{ clear("dbml_work_live_read") }}
insert into dbml_work_live_read
select source_key, {{ text(":row_shape") }}, read_ms, {{ bigint(":now_ms") }} from dbml_attachments where source_key = :source_key;
{{ analyze("dbml_work_live_read") }}

-- name: compare
{{ analyze("dbml_work_live_rows") }}
{{ analyze_if_grown("dbml_live_rows") }}
{{ fill("dbml_work_live_news") }}
{{ fill("dbml_work_live_changes") }}

-- name: case_names
{{ names("case_id") }}

-- name: activity_names
{{ names("activity") }}

-- name: withdraw
{% call queue_cases() %}select old_case_key as case_key from dbml_work_live_changes where is_correction = 1{% endcall %}

{% set corrected = "position in (select position from dbml_work_live_changes where is_correction = 1)" %}
delete from dbml_events
where case_key in ({{ with_later_runs("select old_case_key from dbml_work_live_changes where is_correction = 1") }})
    and {{ this_source }} and {{ corrected }};
{{ queue_rejected("is_correction = 1") }}
delete from dbml_rejections where {{ this_source }} and {{ corrected }};
delete from dbml_live_rows where {{ this_source }} and {{ corrected }};

-- name: store
-- What a row said before it moved on is history, and no later change reaches it.
update dbml_live_rows set row_key = null, open_order = null
where {{ this_source }} and position in (select known_position from dbml_work_live_changes where is_correction = 0);

insert into dbml_live_rows (
    source_key, position, row_key, digest, open_order, case_key, activity_key, meaning,
    logged_start_ms, logged_end_ms, start_ms, end_ms
)
select
    c.source_key, c.position, c.row_key, c.digest, c.open_order,
    (select k.case_key from dbml_case_keys k where k.process_key = p.process_key and k.case_id = c.case_id),
    (select a.activity_key from dbml_activities a where a.process_key = p.process_key and a.activity = c.activity),
    c.meaning,
    case when c.fault is null then c.logged_start_ms end,
    case when c.fault is null then c.logged_end_ms end,
    case when c.fault is null then c.start_ms end,
    case when c.fault is null and c.is_open = 0 then coalesce(c.end_ms, c.start_ms) end
from dbml_work_live_changes c
left join dbml_processes p on p.process = c.process and c.fault is null;

insert into dbml_rejections (source_key, position, reason, raw_text, mapped_text, process, case_id, activity, occurred_ms, rejected_ms)
select
    source_key, position, fault, raw_text, mapped_text,
    case when length(process) <= 500 then process end, case when length(case_id) <= 500 then case_id end,
    case when length(activity) <= 500 then activity end,
    case when fault not in ({{ time_faults }}) then coalesce(end_ms, start_ms) end,
    rejected_ms
from dbml_work_live_changes
where fault <> 'waiting';
{{ queue_rejected("fault <> 'waiting'") }}

{{ run("attach/events") }}
