{# What differs between the databases that run the job. _oracle.sql defines the same names.
   A column's kind is integer, zoned, plain (a time without a zone), date or text. #}

{# A value as text that no session setting can change. Python selects a log's cells in this form too. #}
{% macro as_text(value, kind) -%}
{% if kind == "zoned" %}to_char({{ value }} at time zone 'UTC', 'YYYY-MM-DD HH24:MI:SS.US"Z"')
{%- elif kind == "plain" %}to_char({{ value }}, 'YYYY-MM-DD HH24:MI:SS.US')
{%- elif kind == "date" %}to_char({{ value }}, 'YYYY-MM-DD')
{%- else %}cast({{ value }} as text){% endif %}
{%- endmacro %}

{# A time as microseconds since 1970 on its own clock, and back. #}
{% macro to_micros(value, kind) -%}
case when {{ value }} between '0100-01-01' and '9000-01-01' then cast(extract(epoch from {{ value }}) * 1000000 as bigint) end
{%- endmacro %}
{% macro from_micros(micros, kind) -%}
((timestamp 'epoch' + {{ micros }} * interval '1 microsecond'){{ " at time zone 'UTC'" if kind == "zoned" }})
{%- endmacro %}

{# ISO 8601 text as milliseconds, or null. A cast that fails would stop the whole read, so it is proved first. #}
{% macro iso_ms(text) -%}
{% set day = "(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])" -%}
{% set clock = "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?" -%}
case when {{ text }} ~ '^{{ day }}([T ]{{ clock }} ?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$' then case
    when extract(day from cast(substr({{ text }}, 1, 8) || '01' as date) + (cast(substr({{ text }}, 9, 2) as integer) - 1))
        <> cast(substr({{ text }}, 9, 2) as integer) then null
    when {{ has_offset(text) }} then cast(floor(extract(epoch from cast({{ text }} as timestamptz)) * 1000) as bigint)
    else cast(floor(extract(epoch from cast({{ text }} as timestamp)) * 1000) as bigint)
end end
{%- endmacro %}
{% macro has_offset(text) %}{{ text }} ~ ':.*[Z+-]'{% endmacro %}

{% macro is_number(text) %}{{ text }} ~ '^[0-9]{1,19}([.][0-9]{0,20})?$'{% endmacro %}
{% macro as_number(text) %}cast({{ text }} as numeric){% endmacro %}

{% macro digest(cells) %}md5('' {% for cell in cells %} || coalesce({{ cell }}, '') || chr(31){% endfor %}){% endmacro %}

{# Whether Python might trim or respell a name: it has an odd space, or an accent that stands apart from its letter. #}
{% macro is_odd(text) %}{{ text }} ~ '[\u0001-\u001f\u0085\u00a0\u0300-\u036f\u1100-\u11ff\u2000-\u200a\u2028-\u202f\u3000\u3099\u309a]'{% endmacro %}

{# Cells as one line, and as a JSON object that is null when they all are. #}
{% macro line(cells) %}{% for cell in cells %}{{ " || ',' || " if not loop.first }}coalesce({{ cell }}, ''){% endfor %}{% endmacro %}
{% macro json(cells) -%}
nullif(cast(json_strip_nulls(json_build_object(
    {% for name, cell in cells %}{{ name }}, {{ cell }}{{ ", " if not loop.last }}{% endfor %}
)) as text), '{}')
{%- endmacro %}
