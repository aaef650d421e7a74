{# Each score of a task with each of its kinds, as s and k, and its model's threshold as t. #}
{% macro scores_with_kinds() -%}
dbml_risk_scores s
join dbml_risk_kinds k on k.task = s.task and k.subject_key = s.subject_key
left join dbml_model_versions t on t.model_key = s.model_key
{%- endmacro %}

{# The threshold is applied on reading, so a new one takes effect at once. #}
{% macro is_flagged() %}case when s.probability >= t.threshold and s.is_silent = 0 then 1 else 0 end{% endmacro %}

{% from "health/_stale.sql" import is_overdue %}
{% macro is_job_stale() -%}
coalesce((select {{ is_overdue("h") }} from dbml_job_health h where h.job = 'risk' and h.success_ms is not null), 1)
{%- endmacro %}
