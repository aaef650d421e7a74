{# The two statements that read a log in this database. They take only :now_ms. #}
{% import "attach/_reading.sql" as reading %}

{% macro planned(name) %}(select {{ name }} from dbml_work_live_plan){% endmacro %}

{% macro stage_plan(log, source_key) -%}
{% macro stored(name) %}(select {{ name }} from dbml_live_logs where source_key = {{ source_key }}){% endmacro -%}
insert into dbml_work_live_plan {{ reading.plan(log, stored) }}
{%- endmacro %}

{% macro stage_rows(log, source_key) -%}
insert into dbml_work_live_rows {{ reading.rows(log, planned, open_places(source_key, planned("recent_from")), false) }}
{%- endmacro %}

{# Waiting rows are counted apart, so that skipped steps, which wait for ever, never crowd out running ones. #}
{% macro open_places(source_key, until) -%}
{% for waits in [0, 1] %}
{{ "union all" if waits }}
select open_order from (
    select distinct open_order
    from dbml_live_rows
    where source_key = {{ source_key }} and open_order < {{ until }}
        and case when meaning = 'skipped' or start_ms is null then 1 else 0 end = {{ waits }}
    order by open_order desc
    {{ first_rows(500) }}
) newest
{% endfor %}
{%- endmacro %}
