{# How the in-database job reads a user's cells. `log` is a dbml.sources.live.job_statements.QuotedLog. #}
{% import "attach/_" ~ dialect ~ ".sql" as native %}

{% macro cell(value, kind) %}nullif(trim(substr({{ native.as_text(value, kind) }}, 1, 1000)), ''){% endmacro %}

{# ISO 8601, or a count since 1970 that falls between 1980 and 2100 in one of four units. #}
{% macro text_ms(text) -%}
case when {{ native.is_number(text) }} then case
    {% for per_second in [1, 1000, 1000000, 1000000000] %}
    when {{ native.as_number(text) }} between {{ 315532800 * per_second }} and {{ 4102444800 * per_second }}
        then {{ bigint("floor(" ~ native.as_number(text) ~ " * 1000.0 / " ~ per_second ~ ")") }}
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

{# With no key, an event is known by all its cells, and an attempt by its names and its start. #}
{% macro row_key(log) -%}
{% set natural = native.digest(log.natural_key | map(attribute="cell") | list) -%}
{% if log.key -%}
case when coalesce({% for column in log.key %}{{ column.cell }}, {% endfor %}null) is null then {{ natural }}
    else {{ native.digest(log.key | map(attribute="cell") | list) }} end
{%- else %}{{ natural }}{% endif %}
{%- endmacro %}

{# Its first letter says whether the row has a key (k) or none (n). #}
{% macro digest(log) -%}
{% set content = native.digest(log.columns | map(attribute="cell") | list) -%}
{{ "'k' || " ~ content if log.key else "'n'" if log.shape == "event" else "'n' || " ~ content }}
{%- endmacro %}
