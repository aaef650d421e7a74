-- One row per compared moment: the spread of its estimates from past runs, where near and recent runs weigh the most.
-- key: moment_key
{% macro weighted_mean(value, weight="weight") %}sum({{ weight }} * {{ value }}) / sum({{ weight }}){% endmacro %}
{% set by_time_left = "partition by moment_key order by left_ms, recency rows between unbounded preceding and" %}
with nearest as {{ materialized }} (
    select moment_key, min(distance) as distance from dbml_work_run_estimates group by moment_key
),
remote as {{ materialized }} (
    select
        s.*,
        -- Where even the nearest run is far off, it is trusted less.
        (1 + {{ real("s.recency") }} / 40) * (1 + (s.distance - nearest.distance) / (0.2 + 0.3 * nearest.distance)) as remoteness
    from nearest
    {{ lookup }} dbml_work_run_estimates s on s.moment_key = nearest.moment_key
),
weighted as (
    select remote.*, 1 / (remoteness * remoteness * remoteness * remoteness) as weight from remote
),
in_order as (
    select
        weighted.*,
        sum(weight) over ({{ by_time_left }} current row) / sum(weight) over ({{ by_time_left }} unbounded following)
            as share_so_far
    from weighted
)
select
    {{ bigint("moment_key") }} as moment_key,
    {% for percent in [10, 25, 50, 75, 90] %}
    min(case when share_so_far >= {{ percent / 100 }} then left_ms end) as p{{ percent }}_ms,
    {% endfor %}
    sum(weight) as weight,
    min(distance) as least_distance,
    {{ weighted_mean("left_ms") }} as mean_ms,
    {{ weighted_mean("left_ms", "1 / (remoteness * remoteness)") }} as broad_mean_ms,
    {{ weighted_mean("left_ms", "1 / " ~ real("recency * recency")) }} as recent_mean_ms,
    avg(left_ms) as plain_mean_ms,
    avg(case when overrun = 0 then left_ms end) as outlasting_mean_ms,
    {{ weighted_mean("active_left_ms") }} as active_mean_ms,
    avg({{ real("nullif(active_left_ms, 0)") }}) as active_plain_mean_ms,
    min(left_ms) as shortest_ms,
    max(left_ms) as longest_ms,
    max(case when recency = 1 then left_ms end) as latest_ms,
    max(case when recency = 1 then distance end) as latest_distance,
    {{ weighted_mean("recency") }} as recency,
    {{ weighted_mean("overrun") }} as overrun,
    avg(overrun) as plain_overrun,
    avg({{ real("case when overrun = 0 then 1 else 0 end") }}) as outlasting_share,
    {{ weighted_mean("delay") }} as delay,
    avg(delay) as plain_delay
from in_order
group by moment_key
