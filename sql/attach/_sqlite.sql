{# What differs between databases in reading a user's columns. Three files define these names; this one explains them.
   A column's kind is integer, zoned, plain (a time without a zone), date or text. SQLite has only the first and last. #}

{# A value as text that no session setting can change. #}
{% macro as_text(value, kind) %}cast({{ value }} as text){% endmacro %}

{# A time as microseconds since 1970 on its own clock, and back. #}
{% macro to_micros(value, kind) %}{{ value }}{% endmacro %}
{% macro from_micros(micros, kind) %}{{ micros }}{% endmacro %}

{# ISO 8601 text as milliseconds, or null. SQLite alone would read 31 February, and would refuse the offset +02. #}
{% macro iso_ms(text) -%}
case when date(substr({{ text }}, 1, 10), '+0 days') = substr({{ text }}, 1, 10) then cast(round((julianday(case
    when {{ text }} glob '*:*[+-][0-9][0-9]' then {{ text }} || ':' || '00'
    when {{ text }} glob '*:*[+-][0-9][0-9][0-9][0-9]'
        then substr({{ text }}, 1, length({{ text }}) - 2) || ':' || substr({{ text }}, -2)
    else {{ text }}
end) - 2440587.5) * 86400000) as integer) end
{%- endmacro %}
{% macro has_offset(text) %}{{ text }} glob '*:*[Z+-]*'{% endmacro %}
{% macro iso_text(ms) %}strftime('%Y-%m-%dT%H:%M:%fZ', ({{ ms }}) / 1000.0, 'unixepoch'){% endmacro %}

{% macro is_number(text) -%}
({{ text }} not glob '*[^0-9.]*' and {{ text }} not glob '*.*.*' and length({{ text }}) < 30)
{%- endmacro %}
{% macro as_number(text) %}cast({{ text }} as numeric){% endmacro %}

{# Text that is equal only for equal cells. SQLite has no hash function, and no limit on an index entry. #}
{% macro digest(cells) %}'' {% for cell in cells %} || coalesce({{ cell }}, '') || char(31){% endfor %}{% endmacro %}

{# Cells as one line, and as a JSON object that is null when they all are. #}
{% macro line(cells) %}{% for cell in cells %}{{ " || ',' || " if not loop.first }}coalesce({{ cell }}, ''){% endfor %}{% endmacro %}
{% macro json(cells) -%}
nullif(json_patch('{}', json_object({% for name, cell in cells %}{{ name }}, {{ cell }}{{ ", " if not loop.last }}{% endfor %})), '{}')
{%- endmacro %}
