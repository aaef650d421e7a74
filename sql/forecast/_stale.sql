{% from "health/_stale.sql" import is_stale %}
{% set forecast_ms = "(select forecast_ms from dbml_state)" %}

{# 1 if the latest forecast is out of date. A job inside the database scores, but does not forecast. #}
{% macro is_forecast_stale() -%}
case
    when {{ forecast_ms }} < (select error_ms from dbml_job_health where job = 'forecast') then 1
    when {{ forecast_ms }} < (select success_ms - {{ 15 * minute_ms }} from dbml_job_health where job = 'score') then 1
    else {{ is_stale() }}
end
{%- endmacro %}
