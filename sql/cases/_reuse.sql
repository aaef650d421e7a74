{# The keys that `cases` selects, and those of the later runs under their ids. Events are moved from the one to the other. #}
{% macro with_later_runs(cases) -%}
{{ cases }} union select case_key from dbml_case_keys where first_key in ({{ cases }})
{%- endmacro %}
