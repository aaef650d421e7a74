-- Brings the rows in dbml_work_live_rows into the raw log. dbml/sources/live/queries.py lists the blocks in order.
{% from "attach/_limits.sql" import lowest, near_slices, overlap_ms %}
{% set this_source = "source_key = (select source_key from dbml_work_live_plan)" %}
{% macro names(column) %}
{{ clear("dbml_work_names") }}
insert into dbml_work_names (item, process, name)
select row_number() over (order by min(position)), process, {{ column }}
from dbml_work_live_changes
where fault is null and {{ column }} is not null
group by process, {{ column }};
{{ analyze("dbml_work_names") }}
{% endmacro %}

-- name: begin
{{ clear("dbml_work_live_plan") }}
{{ clear("dbml_work_live_rows") }}

-- name: compare
-- The read came before the writer lock. If another was applied in between, this one may be the older, and is dropped.
delete from dbml_work_live_plan
where read_number <> (select l.read_number from dbml_live_logs l where l.source_key = dbml_work_live_plan.source_key);
{{ analyze("dbml_work_live_plan") }}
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
where case_key in (select old_case_key from dbml_work_live_changes where is_correction = 1)
    and {{ this_source }} and {{ corrected }};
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

insert into dbml_rejections (source_key, position, reason, raw_text, mapped_text, process, case_id)
select
    source_key, position, fault, raw_text, mapped_text,
    case when length(process) <= 500 then process end, case when length(case_id) <= 500 then case_id end
from dbml_work_live_changes
where fault <> 'waiting';

{{ run("attach/events") }}
{{ run("attach/exported#after_reading") }}

-- name: advance
-- A mark takes effect one overlap after it was set. A read that was cut short sets none: the next carries on from it.
{% set cut_at = "(select recent_until from dbml_work_live_plan)" %}
{% set is_due = "abs(" ~ bigint(":now_ms") ~ " - marked_ms) >= " ~ overlap_ms %}
{% set newest_from = "(select newest_from from dbml_work_live_plan)" %}
update dbml_live_logs
set read_number = read_number + 1,
    recent_from = coalesce({{ cut_at }}, case
        when marked_ms is null then {{ newest_from }}
        when {{ is_due }} then next_recent_from
        else recent_from
    end),
    next_recent_from = case when marked_ms is null or {{ is_due }} then {{ newest_from }} else next_recent_from end,
    marked_ms = case
        when {{ cut_at }} is not null then null
        when marked_ms is null or {{ is_due }} then {{ bigint(":now_ms") }}
        else marked_ms
    end,
    near_until = case
        when marked_ms is null or {{ remainder("read_number", near_slices) }} = 0 then {{ newest_from }}
        else coalesce((select nullif(near_from, {{ lowest }}) from dbml_work_live_plan), {{ newest_from }})
    end,
    far_until = coalesce((select nullif(far_from, {{ lowest }}) from dbml_work_live_plan), {{ newest_from }}),
    read_ms = :now_ms
where {{ this_source }};
