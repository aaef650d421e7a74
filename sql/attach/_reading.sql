{# Picks the rows that one tick reads from a user's table. Each is a range in the table's order, so an index serves it:
   the recent rows, the rows that are still open, and a slice of two sweeps, one near the top and one over everything.
   `known(name)` spells a value from dbml_live_logs or dbml_work_live_plan: a subquery here, a bind in another database. #}
{% import "attach/_" ~ dialect ~ ".sql" as native %}
{% from "attach/_cells.sql" import cell, text_ms, understood %}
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

{# The row of dbml_work_live_plan. Rows dated in the future must not pull the top of the table up with them. #}
{% macro plan(log, known) -%}
{% set now = bigint(":now_ms") -%}
select
    {{ known("source_key") }} as source_key,
    {{ known("read_number") }} as read_number,
    {{ now }} as now_ms,
    {{ known("recent_from") }} as recent_from,
    {{ batch_above(log, known("recent_from")) }} as recent_until,
    {{ slice_below(log, highest(log.order) if log.order.kind == "integer" else "((" ~ now ~ " + " ~ log.ahead_ms ~ ") * 1000)") }} as newest_from,
    {% for sweep in ["near", "far"] %}
    {{ slice_below(log, known(sweep ~ "_until")) }} as {{ sweep }}_from,
    {{ known(sweep ~ "_until") }} as {{ sweep }}_until,
    {% endfor %}
    ({{ least("coalesce(" ~ known("read_ms") ~ ", " ~ now ~ ")", now) }} + {{ log.behind_ms - overlap_ms }}) * 1000 as changed_from
{{ from_nothing }}
{%- endmacro %}

{% macro columns_where(log, condition) -%}
select {{ place(log.order) }} as row_order{% for column in log.columns %}, {{ column.source }} as {{ column.value }}{% endfor %}
from {{ log.relation }} src
where {{ condition }}{% if log.where %} and ({{ log.where }}
){% endif %}
{%- endmacro %}

{# `open_places` is a select of open_order, or a list of numbers. #}
{% macro rows(log, known, open_places, as_text) -%}
{% set order = log.order -%}
{% set top = bigint(highest(order)) -%}
{% set recent_from = least(known("recent_from"), known("newest_from")) -%}
{% call understood(log, as_text) %}
{{ columns_where(log, within(order, recent_from, "coalesce(" ~ known("recent_until") ~ ", " ~ top ~ ")")) }}
{% for sweep in ["near", "far"] %}
union all
{{ columns_where(log, within(order, known(sweep ~ "_from"), least(known(sweep ~ "_until"), recent_from))) }}
{% endfor %}
{% if open_places and log.shape != "event" %}
union all
{% set places %}
{% if open_places is string %}select {{ bound(order, "open_order") }} from ({{ open_places }}) places
{% else %}{% for number in open_places %}{{ bound(order, number) }}{{ ", " if not loop.last }}{% endfor %}{% endif %}
{% endset %}
{{ columns_where(log, sorted_by(order) ~ " in (" ~ places ~ ")") }}
{% endif %}
{% if log.changed_at %}
union all
{{ columns_where(log, within(log.changed_at, known("changed_from"), top_of(log.changed_at))) }}
{% endif %}
{# Rows with no place in the order are read each time that the far sweep ends. #}
union all
{{ columns_where(log, known("far_from") ~ " = " ~ lowest ~ " and (" ~ sorted_by(order) ~ " is null or " ~ sorted_by(order)
    ~ " < " ~ bound(order, lowest) ~ " or " ~ sorted_by(order) ~ " >= " ~ bound(order, top) ~ ")") }}
{% endcall %}
{%- endmacro %}

{% macro first_of(log, count, as_text) -%}
{% call understood(log, as_text) %}
{{ columns_where(log, "1 = 1") }} order by {{ sorted_by(log.order) }} {{ first_rows(count) }}
{% endcall %}
{%- endmacro %}

{% macro keys(log) -%}
select row_key, digest from ({% call understood(log, true) %}{{ columns_where(log, "1 = 1") }}{% endcall %}) every_row
{%- endmacro %}
