{# When the file with a case's last row was written, if it was loaded with --closed. #}
{% macro exported_ms(case_key, last_row_ms) -%}
(
    select max(source.closed_running_after_ms) + {{ day_ms }}
    from dbml_events last_row
    {{ lookup }} dbml_sources source on source.source_key = last_row.source_key
    where last_row.case_key = {{ case_key }} and last_row.occurred_ms = {{ last_row_ms }}
)
{%- endmacro %}
