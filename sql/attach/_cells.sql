{# Turns a user's columns into the columns of dbml_work_live_rows. `log` is a dbml.sources.live.queries.QuotedLog. #}
{% import "attach/_" ~ dialect ~ ".sql" as native %}

{% macro cell(value, kind) %}nullif(trim(substr({{ native.as_text(value, kind) }}, 1, 1000)), ''){% endmacro %}

{# ISO 8601, or a count since 1970 that falls between 1980 and 2100 in one of four units. #}
{% macro text_ms(text) -%}
case when {{ native.is_number(text) }} then case
    {% for per_second in [1, 1000, 1000000, 1000000000] %}
    when {{ native.as_number(text) }} between {{ 315532800 * per_second }} and {{ 4102444800 * per_second }}
        then {{ whole(native.as_number(text) ~ " * 1000.0 / " ~ per_second) }}
    {% endfor %}
end else {{ native.iso_ms(text) }} end
{%- endmacro %}

{% macro field(log, name) -%}
{% for column in log.fields.get(name, []) %}{{ " || ' ' || " if not loop.first }}{{ column.cell }}{% else %}{{ text("null") }}{% endfor %}
{%- endmacro %}

{% macro time_ms(log, name) -%}
{% set columns = log.fields.get(name, []) -%}
{% if not columns %}{{ bigint("null") }}
{%- elif columns | length == 1 and columns[0].is_time -%}
{{ bigint("floor(" ~ native.to_micros(columns[0].value, columns[0].kind) ~ " / 1000.0)") }}
{%- else %}{{ text_ms("(" ~ field(log, name) ~ ")") }}{% endif %}
{%- endmacro %}

{# 0 for a time in UTC, and null for one that is still on the wall clock. #}
{% macro repeat_ms(log, name) -%}
{% set value = "(" ~ field(log, name) ~ ")" -%}
{% if log.fields.get(name, []) | map(attribute="kind") | list == ["zoned"] %}0
{%- else %}case when {{ native.is_number(value) }} or {{ native.has_offset(value) }} then 0 end{% endif %}
{%- endmacro %}

{# With no key, an event is known by all its cells, and an attempt by its names and its start.
   A digest's first letter says whether the row has a key (k) or none (n). #}
{% macro identity(log) -%}
{% set natural = native.digest(log.natural_key | map(attribute="cell") | list) -%}
{% if log.key -%}
case when coalesce({% for column in log.key %}{{ column.cell }}, {% endfor %}null) is null then {{ natural }}
    else {{ native.digest(log.key | map(attribute="cell") | list) }} end as row_key,
{% else -%}
{{ natural }} as row_key,
{% endif -%}
{% set content = native.digest(log.columns | map(attribute="cell") | list) -%}
{{ "'k' || " ~ content if log.key else "'n'" if log.shape == "event" else "'n' || " ~ content }} as digest
{%- endmacro %}

{# The caller gives the user's rows, as row_order and each column's `value`. Python reads `as_text` times and counts. #}
{% macro understood(log, as_text) -%}
{% set start = "occurred_at" if log.shape == "event" else "started_at" -%}
{% set count = field(log, "row_count") -%}
select
    row_order,
    {{ identity(log) }},
    {{ log.process or field(log, "process") }} as process,
    {{ field(log, "case_id") }} as case_id,
    {{ field(log, "activity") }} as activity,
    {{ field(log, "event_type" if log.shape == "event" else "status") }} as status,
    {% if as_text %}
    {{ field(log, start) }} as start_text,
    {{ field(log, "ended_at") }} as end_text,
    {{ count }} as count_text,
    {{ field(log, "reject_reason") }} as reason,
    {% else %}
    {{ time_ms(log, start) }} as start_ms,
    {{ repeat_ms(log, start) }} as start_repeat_ms,
    {{ time_ms(log, "ended_at") }} as end_ms,
    {{ repeat_ms(log, "ended_at") }} as end_repeat_ms,
    case when {{ native.is_number(count) }} then case
        when {{ native.as_number(count) }} < 1e18 and {{ native.as_number(count) }} = round({{ native.as_number(count) }})
            then {{ bigint(native.as_number(count)) }}
    end end as row_count,
    coalesce({{ field(log, "reject_reason") }}, case
        {% for name in [start, "ended_at"] if name in log.fields %}
        when {{ field(log, name) }} is not null and {{ time_ms(log, name) }} is null then 'unreadable time'
        {% endfor %}
    end) as reason,
    {% endif %}
    {{ native.json(log.attributes) if log.attributes else text("null") }} as attributes,
    {{ native.line(log.columns | map(attribute="cell") | list) }} as raw_text,
    {{ native.line(log.mapped | map(attribute="cell") | list) }} as mapped_text
from (
    select
        row_order
        {%- for column in log.columns %}, {{ column.value }}, {{ cell(column.value, column.kind) }} as {{ column.cell }}{% endfor %}
    from ({{ caller() }}) picked
    {# Otherwise each cell would be worked out again wherever it is used. #}
    {{ {"postgresql": "offset 0", "sqlite": "limit -1 offset 0"}.get(dialect, "") }}
) cells
{%- endmacro %}
