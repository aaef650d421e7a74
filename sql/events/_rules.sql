{# The clean events of the changed cases, as `e`. #}
{% macro changed_events() -%}
dbml_changed_cases changed {{ lookup }} dbml_clean_events e on e.case_key = changed.case_key
{%- endmacro %}

{# The changed cases, as `changed`, with their facts, as `c`. #}
{% macro changed_facts() -%}
dbml_changed_cases changed {{ lookup }} dbml_case_facts c on c.case_key = changed.case_key
{%- endmacro %}

{# Rows that say work went on, and so reopen a closed case. #}
{% set work_types = "('start', 'complete')" %}

{# Rows that only comment: they make no moment of a case. #}
{% set note_types = "('progress', 'warning')" %}

{# The restart time in a case up to `until_ms`, by what the log showed at `known_ms`. #}
{% macro restart_before(case_key, until_ms, known_ms) -%}
(coalesce((
    select gap.running_ms from dbml_restart_gaps gap
    where gap.case_key = {{ case_key }} and gap.until_ms <= {{ until_ms }}
    order by gap.until_ms desc {{ first_rows(1) }}
), 0) - (
    {# Few gaps come to light late, and `+ 0` makes the database look for those alone. #}
    select {{ bigint("coalesce(sum(gap.until_ms - gap.from_ms), 0)") }} from dbml_restart_gaps gap
    where gap.case_key = {{ case_key }} and gap.known_ms > {{ known_ms }} and gap.until_ms + 0 <= {{ until_ms }}
))
{%- endmacro %}

{# The net time from a moment until `ended_ms`, by what the log showed then. #}
{% macro net_time_left(case_key, at_ms, ended_ms) -%}
({{ ended_ms }} - {{ at_ms }} - (
    select {{ bigint("coalesce(sum(gap.until_ms - " ~ greatest("gap.from_ms", at_ms) ~ "), 0)") }}
    from dbml_restart_gaps gap
    where gap.case_key = {{ case_key }} and gap.until_ms > {{ at_ms }} and gap.known_ms <= {{ ended_ms }}
))
{%- endmacro %}

{# Whether a case stood closed at a moment. #}
{% macro is_closed_at(case_key, at_ms) -%}
exists (
    select 1 from dbml_closings closing
    where closing.case_key = {{ case_key }} and closing.closed_ms <= {{ at_ms }}
        and (closing.reopened_ms is null or closing.reopened_ms > {{ at_ms }})
)
{%- endmacro %}
