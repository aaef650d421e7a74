{# The columns of rule `r`, in the order of dbml.schedules.planning.Rule. #}
{% set rule_columns -%}
r.process_key, r.calendar, r.deadline, r.timezone, r.waits_for_file, r.origin, r.effective_ms, r.planned_from_ms, r.planned_until_ms
{%- endset %}

{# The case that stands for a run, as of a time: the first to succeed, or else the latest to start. #}
{% macro case_of_run(run, at_ms) -%}
(
    select tried.case_key
    from dbml_case_runs tried
    {{ lookup }} dbml_case_facts facts on facts.case_key = tried.case_key
    where tried.process_key = {{ run }}.process_key and tried.scheduled_ms = {{ run }}.scheduled_ms
        {% if at_ms %}and facts.started_ms <= {{ at_ms }}{% endif %}
    order by
        case when facts.state = 'finished' {% if at_ms %}and facts.ended_ms <= {{ at_ms }}{% endif %} then facts.ended_ms end nulls last,
        facts.started_ms desc, tried.case_key desc
    {{ first_rows(1) }}
)
{%- endmacro %}

{# When case `c` first finished. A case of zero length, or one whose events are gone, has no past_ended_ms. #}
{% macro finished_ms(c) %}coalesce({{ c }}.past_ended_ms, case {{ c }}.state when 'finished' then {{ c }}.ended_ms end){% endmacro %}

{# When the first case of a run started. The sum keeps a planner from seeking it through the process's whole history. #}
{% macro first_start_of_run(process_key, scheduled_ms) -%}
(
    select min(tried.started_ms + 0) from dbml_case_runs tried
    where tried.process_key = {{ process_key }} and tried.scheduled_ms = {{ scheduled_ms }}
)
{%- endmacro %}

{# When a case of a run first finished, and when one first completed a step. #}
{% macro finish_of_run(run) -%}
(
    select min({{ finished_ms("facts") }})
    from dbml_case_runs tried
    {{ lookup }} dbml_case_facts facts on facts.case_key = tried.case_key
    where tried.process_key = {{ run }}.process_key and tried.scheduled_ms = {{ run }}.scheduled_ms
)
{%- endmacro %}
{% macro finish_of_step(run, activity_key) -%}
(
    select min(attempt.ended_ms)
    from dbml_case_runs tried
    {{ lookup }} dbml_attempts attempt on attempt.case_key = tried.case_key and attempt.activity_key = {{ activity_key }}
    where tried.process_key = {{ run }}.process_key and tried.scheduled_ms = {{ run }}.scheduled_ms and attempt.outcome = 'complete'
)
{%- endmacro %}

{# A link's origin, as users read it. #}
{% macro link_origin(link) %}case {{ link }}.origin when 'given' then 'declared' else {{ link }}.origin end{% endmacro %}
