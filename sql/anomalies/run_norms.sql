-- Fits the weekday effects and the slow and fast limits of the processes in dbml_work_refits. All are logarithms.
{% from "anomalies/_rules.sql" import least_fast_ratio, least_runs, least_slow_ratio, level_runs %}
{% set is_refitted = "process_key in (select process_key from dbml_work_refits)" %}
{{ fill("dbml_work_norm_runs") }}

delete from dbml_weekday_effects where {{ is_refitted }};
insert into dbml_weekday_effects (process_key, weekday, effect, high_effect, low_effect)
with days as (
    select process_key, local_day, weekday, avg(log_net) as log_net
    from dbml_work_norm_runs
    group by process_key, local_day, weekday
),
-- Each day is set against the week around it, so that drift does not pass for a weekday's effect.
deviations as (
    select
        process_key, weekday,
        log_net - avg(log_net) over (
            partition by process_key order by local_day range between 3 preceding and 3 following
        ) as deviation
    from days
),
ranked as (
    select
        process_key, weekday, deviation,
        row_number() over (partition by process_key, weekday order by deviation) as deviation_rank,
        count(*) over (partition by process_key, weekday) as day_count
    from deviations
),
weekdays as (
    select process_key, weekday, day_count, {{ median("deviation", "deviation_rank", "day_count") }} as effect
    from ranked
    group by process_key, weekday, day_count
)
-- An effect seen on only one or two days may excuse a run, but not accuse one.
select
    process_key, weekday,
    case when day_count >= 3 then effect else 0 end,
    case when day_count >= 3 or effect > 0 then effect else 0 end,
    case when day_count >= 3 or effect < 0 then effect else 0 end
from weekdays;

delete from dbml_run_norms where {{ is_refitted }};
insert into dbml_run_norms (
    process_key, fitted_ms, latest_ended_ms, run_count, new_run_count, usual_ms, slow_limit, fast_limit
)
with predecessors as (
    select
        run.process_key, run.recency,
        (run.log_net - own.effect) - (earlier.log_net - other.effect) as difference
    from dbml_work_norm_runs run
    {{ lookup }} dbml_weekday_effects own on own.process_key = run.process_key and own.weekday = run.weekday
    {{ lookup }} dbml_work_norm_runs earlier
        on earlier.process_key = run.process_key and earlier.recency between run.recency + 1 and run.recency + {{ level_runs }}
    {{ lookup }} dbml_weekday_effects other on other.process_key = run.process_key and other.weekday = earlier.weekday
    where run.recency <= 200
),
ranked_predecessors as (
    select
        process_key, recency, difference,
        row_number() over (partition by process_key, recency order by difference) as difference_rank,
        count(*) over (partition by process_key, recency) as predecessor_count
    from predecessors
),
-- How far each run was from what the runs before it foretold: the same measure that a new run is judged by.
residuals as (
    select process_key, {{ median("difference", "difference_rank", "predecessor_count") }} as residual
    from ranked_predecessors
    where predecessor_count >= 3
    group by process_key, recency
),
ranked as (
    select
        process_key, residual,
        row_number() over (partition by process_key order by residual) as residual_rank,
        count(*) over (partition by process_key) as residual_count
    from residuals
),
{# The conformal rank, from either end, that leaves out this many in a hundred. #}
{% macro rank_leaving(percent, least_rank) %}{{ greatest(least_rank, quotient("(residual_count + 1) * " ~ percent, 100)) }}{% endmacro %}
-- The far tail holds the very faults that we look for, so the limit is twice the 90% quantile, widened for
-- a short history. Where odd runs are common, the 96% quantile lies further out, and takes over.
{% macro limit_by(signed_residual, rank, least_ratio) -%}
{% set body = "(2 + 12.0 / count(*)) * max(case when " ~ rank ~ " = " ~ rank_leaving(10, 2) ~ " then " ~ signed_residual ~ " end)" %}
{% set tail = "1.1 * max(case when " ~ rank ~ " = " ~ rank_leaving(4, 3) ~ " then " ~ signed_residual ~ " end)" %}
{{ greatest("ln(" ~ real(least_ratio) ~ ")", greatest(body, tail)) }}
{%- endmacro %}
limits as (
    select
        process_key,
        {{ limit_by("residual", "residual_count + 1 - residual_rank", least_slow_ratio) }} as slow_limit,
        {{ limit_by("-residual", "residual_rank", least_fast_ratio) }} as fast_limit
    from ranked
    where residual_count >= {{ least_runs - 3 }}
    group by process_key
),
processes as (
    select
        process_key, at_ms, latest_ended_ms, count(*) as run_count,
        exp(avg(case when recency <= 30 then log_net end)) as usual_ms
    from dbml_work_norm_runs
    group by process_key, at_ms, latest_ended_ms
)
select p.process_key, p.at_ms, p.latest_ended_ms, p.run_count, 0, p.usual_ms, limits.slow_limit, limits.fast_limit
from processes p
left join limits on limits.process_key = p.process_key;
