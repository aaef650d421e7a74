-- One row per profile and ISO weekday, and one for a typical day (0): the logarithm of its runs' length over the typical.
-- `seen` is what the runs showed, and `effect` is what is left of that once their noise is allowed for.
-- key: process_key, as_of_ms, weekday
{% from "history/_profile.sql" import same_profile %}
{% set profile = "process_key, as_of_ms" %}
-- Each day is set against the week around it, so that drift does not pass for a weekday's effect.
with deviations as (
    select
        {{ profile }}, weekday,
        avg(log_net) - avg(avg(log_net)) over (partition by {{ profile }} order by local_day range between 3 preceding and 3 following)
            as deviation
    from dbml_work_profile_runs
    group by {{ profile }}, local_day, weekday
),
ranked_days as (
    select
        d.*,
        row_number() over (partition by {{ profile }}, weekday order by deviation) as day_rank,
        count(*) over (partition by {{ profile }}, weekday) as day_count
    from deviations d
),
weekdays as (
    select
        {{ profile }}, weekday, day_count, {{ median("deviation", "day_rank", "day_count") }} as deviation,
        -- The upper half less the lower half is the sum of the distances from the median.
        sum(deviation * sign(2 * day_rank - day_count - 1)) as distance_sum
    from ranked_days
    group by {{ profile }}, weekday, day_count
),
ranked_weekdays as (
    select
        w.*,
        row_number() over (partition by {{ profile }} order by deviation) as weekday_rank,
        count(*) over (partition by {{ profile }}) as weekday_count
    from weekdays w
),
effects as {{ materialized }} (
    select
        {{ profile }}, weekday, day_count,
        deviation - {{ median("deviation", "weekday_rank", "weekday_count") }} over (partition by {{ profile }}) as seen,
        -- About one and a half standard errors of the weekday's median.
        2.4 * sum(distance_sum) over (partition by {{ profile }}) / sum(day_count) over (partition by {{ profile }})
            / sqrt({{ real("day_count") }}) as noise
    from ranked_weekdays
)
select
    profile.process_key, profile.as_of_ms, days.weekday, e.seen,
    case when e.day_count >= 3 and abs(e.seen) > e.noise + 0.001
        -- The divisor matters only where days differ severalfold by chance.
        then (e.seen - e.noise * e.noise / e.seen) / (1 + 4 * e.noise * e.noise) else 0
    end as effect
from (select distinct {{ profile }} from effects) profile
cross join (
    {% for day in range(8) %}select {{ day }} as weekday {{ from_nothing }}{{ " union all " if not loop.last }}{% endfor %}
) days
left join effects e on {{ same_profile("e", "profile") }} and e.weekday = days.weekday
