-- One row per changed day of a process with a finished case. Statistics add these up, so they need not read every case.
-- Whether a case of over a day counts as normal moves with the limit for hung cases, so it is left out of the sums.
{% from "statistics/_days.sql" import changed_days, join_finished_cases %}
with finished_cases as (
    select
        c.process_key, c.local_day, c.net_ms,
        case when c.excluded_reason is null and c.net_ms <= {{ day_ms }} then c.net_ms end as normal_ms
    from ({{ changed_days }}) changed
    {{ join_finished_cases("changed") }}
),
-- Subtracting the mean before squaring keeps the digits of a small spread around a large mean.
deviations as (
    select
        finished_cases.*,
        normal_ms - avg({{ real("normal_ms") }}) over (partition by process_key, local_day) as deviation_ms
    from finished_cases
)
select
    process_key, local_day,
    count(nullif(net_ms, 0)) as finished_count,
    max(net_ms) as longest_ms,
    count(normal_ms) as case_count,
    sum(normal_ms) as total_ms,
    sum(deviation_ms * deviation_ms) as squared_deviations
from deviations
group by process_key, local_day
