{% from "statistics/_history.sql" import is_comparable %}
{# How many activities and attributes of a process get a feature of their own. dbml.models.encodings fills them. #}
{% set activity_slots = 64 %}
{% set attribute_slots = 12 %}

{% set most_current_steps = 32 %}

{# How much longer `a` is than `b`, from -1 to 1. Times well under `slack` count as equal. #}
{% macro contrast(a, b, slack) %}(({{ a }} - {{ b }}) / ({{ a }} + {{ b }} + {{ slack }})){% endmacro %}

{# The restart time that the log showed at moment `m`. #}
{% macro known_restart(m) -%}
(
    select {{ bigint("coalesce(sum(gap.until_ms - gap.from_ms), 0)") }} from dbml_restart_gaps gap
    where gap.case_key = {{ m }}.case_key and gap.known_number <= {{ m }}.event_number
)
{%- endmacro %}

{# Whether `logged` is the raw row of clean event `e`. A step row's start and end share their position. #}
{% macro is_logged_as(e, logged) -%}
{{ logged }}.case_key = {{ e }}.case_key and {{ logged }}.occurred_ms = {{ e }}.occurred_ms
    and {{ logged }}.source_key = {{ e }}.source_key and {{ logged }}.position = {{ e }}.position
    and {{ logged }}.event_type = case {{ e }}.is_cancelled when 1 then 'cancelled' else {{ e }}.event_type end
{%- endmacro %}

{# One row per history of `moments` and each of its latest finished runs. Recency 1 is the latest. #}
{% macro latest_runs(count, moments) -%}
select
    {{ bigint("latest.case_key") }} as history_key,
    past.case_key,
    row_number() over (partition by latest.case_key order by past.past_ended_ms desc, past.case_key desc) as recency,
    past.past_net_ms as net_ms
from (select distinct history_key from {{ moments }}) wanted
{{ lookup }} dbml_case_facts latest on latest.case_key = wanted.history_key
{% call join_first_rows(count, "dbml_case_facts", "past", "case_key") %}
    where process_key = latest.process_key and past_ended_ms <= latest.past_ended_ms and {{ is_comparable }}
    order by past_ended_ms desc, case_key desc
{% endcall %}
{%- endmacro %}
