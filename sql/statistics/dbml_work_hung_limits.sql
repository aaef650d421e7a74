-- One row per changed process with enough history to tell a hung case.
-- key: process_key
{% from "statistics/_days.sql" import days_of_changed_processes, join_finished_cases %}
{% from "statistics/_hung.sql" import hung_limits, long_ms %}
with finished_counts as (
    select days.process_key, sum(days.finished_count) as case_count
    from {{ days_of_changed_processes() }}
    group by days.process_key
),
long_cases as (
    select c.process_key, c.net_ms
    from {{ days_of_changed_processes() }}
    {{ join_finished_cases("days") }}
    where days.longest_ms > {{ long_ms }}
)
{{ hung_limits("finished_counts", "long_cases") }}
