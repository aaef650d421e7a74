{# Plain selects from a user's table. #}

{% macro first_of(relation, where, count) -%}
select * from {{ relation }} src {% if where %}where ({{ where }}
){% endif %} {{ first_rows(count) }}
{%- endmacro %}

{# How _reading.sql spells a known value for another database. #}
{% macro bound_value(name) %}{{ bigint(":" ~ name) }}{% endmacro %}
