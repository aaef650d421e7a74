{# Oracle's spelling of the macros that _postgresql.sql explains. A DATE has a time of day here. #}

{% macro as_text(value, kind) -%}
{% if kind == "zoned" %}to_char(sys_extract_utc({{ value }}), 'YYYY-MM-DD HH24:MI:SS.FF6"Z"')
{%- elif kind == "plain" %}to_char({{ value }}, 'YYYY-MM-DD HH24:MI:SS.FF6')
{%- elif kind == "date" %}to_char({{ value }}, 'YYYY-MM-DD HH24:MI:SS')
{%- elif kind == "integer" %}to_char({{ value }}, 'TM9', 'NLS_NUMERIC_CHARACTERS=''.,''')
{%- else %}to_char({{ value }}){% endif %}
{%- endmacro %}

{% macro to_micros(value, kind) -%}
{% set time = "sys_extract_utc(" ~ value ~ ")" if kind == "zoned" else "cast(" ~ value ~ " as timestamp)" -%}
((trunc({{ time }}) - date '1970-01-01') * 86400000000 + to_number(to_char({{ time }}, 'SSSSSFF6')))
{%- endmacro %}
{% macro from_micros(micros, kind) -%}
{% set time = utc_time("(" ~ micros ~ " / 1000)") -%}
{% if kind == "zoned" %}from_tz({{ time }}, 'UTC'){% elif kind == "date" %}cast({{ time }} as date){% else %}{{ time }}{% endif %}
{%- endmacro %}

{# Times held as text are left to Python. #}
{% macro iso_ms(text) %}{{ bigint("null") }}{% endmacro %}
{% macro has_offset(text) %}1 = 0{% endmacro %}

{% macro is_number(text) %}regexp_like({{ text }}, '^[0-9]{1,19}$'){% endmacro %}
{% macro as_number(text) %}to_number({{ text }}){% endmacro %}

{# Each cell is hashed first, because text cannot pass 4,000 bytes. #}
{% macro digest(cells) -%}
rawtohex(standard_hash(
    {% for cell in cells %}{{ " || " if not loop.first }}rawtohex(standard_hash({{ cell }} || '.', 'MD5')){% endfor %}, 'MD5'
))
{%- endmacro %}

{% macro is_odd(text) %}(regexp_like({{ text }}, '[[' || ':' || 'cntrl:]]') or instr({{ text }}, unistr('\00A0')) > 0 or compose({{ text }}) <> {{ text }}){% endmacro %}

{% macro line(cells) %}{% for cell in cells %}{{ " || ',' || " if not loop.first }}to_clob({{ cell }}){% endfor %}{% endmacro %}
{% macro json(cells) -%}
case when coalesce({% for _, cell in cells %}{{ cell }}, {% endfor %}null) is not null then '{' || substr(
    {% for name, cell in cells %}
    {{ "||" if not loop.first }} nvl2({{ cell }}, to_clob(',"' || {{ _escaped(name) }} || '":"') || {{ _escaped(cell) }} || '"', null)
    {% endfor %}, 2
) || '}' end
{%- endmacro %}
{% macro _escaped(text) %}regexp_replace(replace(replace({{ text }}, '\', '\\'), '"', '\"'), '[[' || ':' || 'cntrl:]]', ' '){% endmacro %}
