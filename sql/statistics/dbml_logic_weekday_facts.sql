-- One row per changed process and weekday, over the cases that count as normal.
with normal_cases as (
    select c.process_key, {{ weekday("c.local_day") }} as weekday, {{ real("c.net_ms") }} as net_ms
    from dbml_judged_cases c
    where c.process_key in (select process_key from dbml_changed_processes)
        and c.state = 'finished' and c.excluded_reason is null
),
-- Subtracting the mean before squaring keeps the digits of a small spread around a large mean.
deviations as (
    select process_key, weekday, net_ms, net_ms - avg(net_ms) over (partition by process_key, weekday) as deviation_ms
    from normal_cases
),
weekdays as (
    select
        process_key, weekday, count(*) as case_count, avg(net_ms) as mean_ms,
        sqrt(sum(deviation_ms * deviation_ms) / nullif(count(*) - 1, 0)) as stddev_ms
    from deviations
    group by process_key, weekday
)
select
    w.process_key, w.weekday, w.case_count, w.mean_ms, w.stddev_ms,
    t.quantile * w.stddev_ms / sqrt({{ real("w.case_count") }}) as mean_margin_ms,
    t.quantile * w.stddev_ms * sqrt(1 + 1 / {{ real("w.case_count") }}) as usual_margin_ms
from weekdays w
left join dbml_t_quantiles t
    on t.up_to_degrees = (select min(up_to_degrees) from dbml_t_quantiles where up_to_degrees >= w.case_count - 1)
