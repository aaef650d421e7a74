{# Joins `days`, which has process_key and local_day, to its finished cases, as `c`. No zone was ever 16 hours from UTC. #}
{% macro join_finished_cases(days) -%}
{% set midnight_ms = bigint(days ~ ".local_day") ~ " * " ~ day_ms %}
{{ lookup }} dbml_judged_cases c
    on c.process_key = {{ days }}.process_key and c.local_day = {{ days }}.local_day and c.state = 'finished'
    and c.started_ms between {{ midnight_ms }} - {{ 16 * hour_ms }} and {{ midnight_ms }} + {{ 40 * hour_ms }}
{%- endmacro %}

{# The days whose statistics are out of date. #}
{% set changed_days -%}
select distinct process_key, {{ quotient("from_ms", day_ms) }} as local_day
from dbml_process_queue where consumer = 'statistics' and from_ms is not null
{%- endset %}

{# The days of the changed processes, as `days`. #}
{% macro days_of_changed_processes() -%}
{{ queued_processes("statistics") }} changed {{ lookup }} dbml_day_facts days on days.process_key = changed.process_key
{%- endmacro %}
