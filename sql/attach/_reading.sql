{# The statements by which the in-database job, with no Python, picks the rows to read from a user's table. Each is a range
   in the table's order, so an index serves it: the recent rows, the rows that are still open, and a slice of two sweeps,
   one near the top and one over everything. #}
{% import "attach/_" ~ dialect ~ ".sql" as native %}
{% from "attach/_cells.sql" import cell, text_ms %}
{% from "attach/_decoding.sql" import understood %}
{% from "attach/_limits.sql" import lowest, near_slices, overlap_ms %}

{# What to compare, its value as a whole number, and a whole number as something to compare it with. #}
{% macro sorted_by(column) -%}
{% if column.kind == "text" %}(({{ text_ms(cell(column.source, "text")) }}) * 1000){% else %}{{ column.source }}{% endif %}
{%- endmacro %}
{% macro place(column) -%}
{{ native.to_micros(column.source, column.kind) if column.is_time else bigint(sorted_by(column)) }}
{%- endmacro %}
{% macro bound(column, number) %}{{ native.from_micros(number, column.kind) if column.is_time else number }}{% endmacro %}
{% macro highest(column) %}{{ 2 ** 63 - 1 if column.kind == "integer" else 2 * 10 ** 17 }}{% endmacro %}

{% macro top_of(column) %}(select {{ bigint(highest(column)) }} {{ from_nothing }}){% endmacro %}

{# Two bounds, even where one would do, make the planner expect few rows and use the index. #}
{% macro within(column, low, high) -%}
{{ sorted_by(column) }} >= {{ bound(column, low) }} and {{ sorted_by(column) }} < {{ bound(column, high) }}
{%- endmacro %}

{# Where the slice of rows just below a place begins. #}
{% macro slice_below(log, until) -%}
(
    select case when count(*) < {{ log.slice_rows }} then {{ lowest }} else min(row_order) end
    from (
        select {{ place(log.order) }} as row_order
        from {{ log.places }} src
        where {{ within(log.order, lowest, until) }}
        order by {{ sorted_by(log.order) }} desc
        {{ first_rows(log.slice_rows) }}
    ) slice
)
{%- endmacro %}

{# Where the recent rows must stop, if they are too many for one read. Otherwise null. #}
{% macro batch_above(log, start) -%}
(
    select case when count(*) = {{ log.slice_rows * near_slices }} then max(row_order) + 1 end
    from (
        select {{ place(log.order) }} as row_order
        from {{ log.places }} src
        where {{ within(log.order, start, top_of(log.order)) }}
        order by {{ sorted_by(log.order) }}
        {{ first_rows(log.slice_rows * near_slices) }}
    ) above
)
{%- endmacro %}

{% macro planned(name) %}(select {{ name }} from dbml_work_live_plan){% endmacro %}

{# Rows dated in the future must not pull the top of the table up with them. #}
{% macro plan(log, source_key) -%}
{% macro stored(name) %}(select {{ name }} from dbml_attachments where source_key = {{ source_key }}){% endmacro -%}
{% set now = bigint(":now_ms") -%}
insert into dbml_work_live_plan
select
    job_from,
    {{ batch_above(log, stored("job_from")) }},
    {{ slice_below(log, highest(log.order) if log.order.kind == "integer" else "((" ~ now ~ " + " ~ log.ahead_ms ~ ") * 1000)") }},
    {% for sweep in ["near", "far"] %}
    {{ slice_below(log, stored("job_" ~ sweep ~ "_until")) }}, job_{{ sweep }}_until,
    {% endfor %}
    ({{ least("coalesce(read_ms, " ~ now ~ ")", now) }} + {{ log.behind_ms - overlap_ms }}) * 1000
from dbml_attachments
where source_key = {{ source_key }}
{%- endmacro %}

{% macro columns_where(log, condition) -%}
select {{ place(log.order) }} as row_order{% for column in log.columns %}, {{ column.source }} as {{ column.value }}{% endfor %}
from {{ log.relation }} src
where {{ condition }}{% if log.where %} and ({{ log.where }}
){% endif %}
{%- endmacro %}

{% macro rows(log, source_key) -%}
{% set order = log.order -%}
{% set top = bigint(highest(order)) -%}
{% set recent_from = least(planned("recent_from"), planned("newest_from")) -%}
insert into dbml_work_live_rows
{% call understood(log) %}
{{ columns_where(log, within(order, recent_from, "coalesce(" ~ planned("recent_until") ~ ", " ~ top ~ ")")) }}
{% for sweep in ["near", "far"] %}
union all
{{ columns_where(log, within(order, planned(sweep ~ "_from"), least(planned(sweep ~ "_until"), recent_from))) }}
{% endfor %}
{# Waiting rows are counted apart, so that skipped steps, which wait for ever, never crowd out running ones. #}
{% for waits in [0, 1] if log.shape != "event" %}
union all
{% set places %}
select {{ bound(order, "open_order") }} from (
    select distinct open_order
    from dbml_live_rows
    where source_key = {{ source_key }} and open_order < {{ planned("recent_from") }}
        and case when meaning = 'skipped' or start_ms is null then 1 else 0 end = {{ waits }}
    order by open_order desc
    {{ first_rows(500) }}
) newest
{% endset %}
{{ columns_where(log, sorted_by(order) ~ " in (" ~ places ~ ")") }}
{% endfor %}
{% if log.changed_at %}
union all
{{ columns_where(log, within(log.changed_at, planned("changed_from"), top_of(log.changed_at))) }}
{% endif %}
{# Rows with no place in the order are read each time that the far sweep ends. #}
union all
{{ columns_where(log, planned("far_from") ~ " = " ~ lowest ~ " and (" ~ sorted_by(order) ~ " is null or " ~ sorted_by(order)
    ~ " < " ~ bound(order, lowest) ~ " or " ~ sorted_by(order) ~ " >= " ~ bound(order, top) ~ ")") }}
{% endcall %}
{%- endmacro %}

{# A mark takes effect one overlap after it was set. A read that was cut short sets none: the next carries on from it. #}
{% macro advance(source_key) -%}
{% set cut_at, newest_from = planned("recent_until"), planned("newest_from") -%}
{% set is_due = "job_marked_ms is null or abs(" ~ bigint(":now_ms") ~ " - job_marked_ms) >= " ~ overlap_ms -%}
update dbml_attachments
set read_number = read_number + 1,
    job_from = coalesce({{ cut_at }}, case
        when job_marked_ms is null then {{ newest_from }}
        when {{ is_due }} then job_next_from
        else job_from
    end),
    job_next_from = case when {{ is_due }} then {{ newest_from }} else job_next_from end,
    job_marked_ms = case when {{ cut_at }} is not null then null when {{ is_due }} then {{ bigint(":now_ms") }} else job_marked_ms end,
    job_near_until = case
        when job_marked_ms is null or {{ remainder("read_number", near_slices) }} = 0 then {{ newest_from }}
        else coalesce({{ planned("nullif(near_from, " ~ lowest ~ ")") }}, {{ newest_from }})
    end,
    job_far_until = coalesce({{ planned("nullif(far_from, " ~ lowest ~ ")") }}, {{ newest_from }}),
    read_ms = :now_ms
where source_key = {{ source_key }}
{%- endmacro %}
