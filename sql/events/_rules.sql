{# The clean events of the changed cases, as `e`. #}
{% macro changed_events() -%}
dbml_changed_cases changed {{ lookup }} dbml_clean_events e on e.case_key = changed.case_key
{%- endmacro %}

{# Rows that say work went on, and so reopen a closed case. #}
{% set work_types = "('start', 'complete')" %}

{# Rows that only comment: they make no moment of a case. #}
{% set note_types = "('progress', 'warning')" %}

{# The restart time in a case up to `until_ms`, by what the log showed at `known_ms`. #}
{% macro restart_before(case_key, until_ms, known_ms) -%}
(
    select {{ bigint("coalesce(sum(gap.until_ms - gap.from_ms), 0)") }}
    from dbml_restart_gaps gap
    where gap.case_key = {{ case_key }} and gap.until_ms <= {{ until_ms }} and gap.known_ms <= {{ known_ms }}
)
{%- endmacro %}
