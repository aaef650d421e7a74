{# Whether the last attempt at the row `s` of dbml_step_facts ended in an error. #}
{% macro has_failed(s) -%}
{{ s }}.error_count > 0 and (
    select outcome from dbml_attempts tried
    where tried.case_key = {{ s }}.case_key and tried.activity_key = {{ s }}.activity_key
    order by start_number desc {{ first_rows(1) }}
) = 'error'
{%- endmacro %}
