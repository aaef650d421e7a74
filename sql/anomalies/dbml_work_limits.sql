-- One row per row of dbml_work_profiles with enough runs: how far from the usual a time may be, as a logarithm.
-- key: process_key, activity_key, weekday
{% from "anomalies/_rules.sql" import least_fast_ratio, least_runs, least_slow_ratio, least_step_ratio, limit_runs, pace %}
{% from "history/_profile.sql" import log_time, same_profile %}
with ranked as (
    select
        process_key, log_net - log_expected as residual,
        row_number() over (partition by process_key order by log_net - log_expected) as residual_rank,
        count(*) over (partition by process_key) as residual_count
    from dbml_work_expected_runs
    where recency <= {{ limit_runs }}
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
runs as (
    select
        process_key,
        {{ limit_by("residual", "residual_count + 1 - residual_rank", least_slow_ratio) }} as slow_limit,
        {{ limit_by("-residual", "residual_rank", least_fast_ratio) }} as fast_limit
    from ranked
    where residual_count >= {{ least_runs - 3 }}
    group by process_key
),
step_residuals as {{ materialized }} (
    select
        step.process_key, step.activity_key, step.usual_ms,
        t.log_net - step.weekday_share * t.effect - {{ log_time("step.usual_ms") }} as residual,
        ln({{ pace("exp(t.log_before) - 1000", "step.usual_before_ms", "step.usual_ms") }}) as log_pace
    from dbml_work_profile_times t
    {{ lookup }} dbml_work_profiles step on {{ same_profile("step", "t") }} and step.activity_key = t.activity_key and step.weekday = 0
    where t.activity_key <> 0 and step.run_count >= {{ least_runs }}
),
{# A standard deviation that one wild run cannot inflate. #}
{% macro spread(value) %}1.35 * (sum(abs({{ value }})) - max(abs({{ value }}))) / (count(*) - 1){% endmacro %}
steps as (
    select
        process_key, activity_key, {{ spread("residual") }} as plain_spread, {{ spread("residual - log_pace") }} as paced_spread,
        -- A case's false alarms are shared out among its steps by their length, so a small step needs more evidence.
        (1.5 + 0.3 * ln({{ real("sum(usual_ms + 1000) over (partition by process_key)") }} / (usual_ms + 1000))) * (1 + 3.0 / count(*))
            as deviations
    from step_residuals
    group by process_key, activity_key, usual_ms
)
-- What a weekday has shown may excuse a run, even where it is too little to count as usual. One never seen gets some room.
select
    runs.process_key, {{ bigint("0") }} as activity_key, day.weekday, 0 as follows_pace,
    {% for side, sign in [("slow", ""), ("fast", "-")] %}
    runs.{{ side }}_limit
        + case when day.weekday = 0 then 0 else {{ greatest(0, "coalesce(" ~ sign ~ "(day.seen - day.effect), 0.25)") }} end
        as {{ side }}_limit{{ "," if not loop.last }}
    {% endfor %}
from runs
{{ lookup }} dbml_work_weekday_effects day on day.process_key = runs.process_key
union all
select
    process_key, activity_key, 0, case when paced_spread < plain_spread then 1 else 0 end,
    {{ greatest("ln(" ~ real(least_step_ratio) ~ ")", least("ln(1e6)", "deviations * " ~ least("plain_spread", "paced_spread"))) }}, null
from steps
