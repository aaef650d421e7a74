{# 1 once a job has gone without a success for longer than it promised. No other rule reads the clock. #}
{% macro is_overdue(health) -%}
case when {{ health }}.success_ms + {{ health }}.stale_after_ms < {{ clock_ms }} then 1 else 0 end
{%- endmacro %}

{# Whether the latest tick is too old to trust. #}
{% macro is_stale() -%}
coalesce((select {{ is_overdue("tick") }} from dbml_job_health tick where tick.job = 'score' and tick.success_ms is not null), 1)
{%- endmacro %}
