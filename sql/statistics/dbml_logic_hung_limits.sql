-- One row per changed process with enough history to tell a hung case.
{% from "statistics/_hung.sql" import hung_limits %}
with finished_cases as (
    select c.process_key, c.net_ms
    from dbml_changed_processes changed
    {{ lookup }} dbml_case_facts c on c.process_key = changed.process_key
    where c.state = 'finished' and c.net_ms > 0
)
{{ hung_limits("finished_cases") }}
