{# A database that is only a source has just what presets need. #}

{% macro text(value) -%}
cast({{ value }} as {{ {"mysql": "char", "mssql": "nvarchar(4000)"}.get(dialect, "varchar(4000)") }})
{%- endmacro %}
