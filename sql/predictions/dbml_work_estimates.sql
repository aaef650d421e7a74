-- One row per moment: the remaining time by the model, or else by statistics (model_key 0), before calibration.
-- below_ms and above_ms are how far the interval reaches on each side.
{% set activity = "coalesce(a.activity, 'the run')" %}
{# An output near zero is a share of scale_ms, and a large one a square root, which keeps long tails from ruling a fit. #}
{% macro corrected(output) %}(f.estimate_ms + f.scale_ms * {{ output }} * (1 + abs({{ output }}))){% endmacro %}
with answers as (
    select
        s.*, m.case_key, m.process_key, m.at_ms, m.event_number, m.started_ms, m.history_key,
        coalesce(o.model_key, 0) as model_key,
        coalesce({{ corrected("o.point") }}, s.estimate_ms) as point_ms,
        -- A model's reach gets a margin, since the surprises come where it was surest.
        -- Statistics take the spread of the similar runs, or else of the usual ones, widened where there are few.
        {% set doubt %}(s.estimate_ms + 0.1 * s.usual_ms) * (
            1.0 / nullif(s.run_count, 0) + case when runs_like.p50_ms is null then 0.5 * coalesce(s.relative_spread, 0) else 0 end
        ){% endset %}
        coalesce(
            {{ corrected("o.point") }} - {{ corrected("o.low") }} + 0.035 * f.scale_ms,
            coalesce(runs_like.p50_ms - (runs_like.p10_ms + runs_like.shortest_ms) / 2, 0) + 0.7 * {{ doubt }}
        ) as below_ms,
        coalesce(
            {{ corrected("o.high") }} - {{ corrected("o.point") }} + 0.07 * f.scale_ms,
            coalesce((2 * runs_like.p90_ms + runs_like.longest_ms) / 3 - runs_like.p50_ms, 0) + 1.3 * {{ doubt }}
        ) as above_ms,
        -- Once a step has outlasted all its past selves, they no longer say where it ends.
        {% set overrun = least("runs_like.overrun", "1") %}
        case when s.standing = 'active' and runs_like.outlasting_share = 0
            then 12 * {{ overrun }} * {{ overrun }} * s.since_ms else 0
        end as unknown_ms
    from dbml_work_moments m
    {{ lookup }} dbml_work_situations s on s.moment_key = m.moment_key
    left join dbml_work_similar_runs runs_like on runs_like.moment_key = m.moment_key
    left join dbml_work_outputs o on o.moment_key = s.moment_key
    left join dbml_work_features f on f.moment_key = o.moment_key
)
{% set century_ms = 36500 * day_ms %}
{% set least_reach = "500 + 0.01 * " ~ least("abs(coalesce(s.point_ms, 0))", century_ms) %}
{# The ceiling of a century keeps a wild output from overflowing a whole number or a date. #}
{% macro at_least(value, floor) -%}
{% set bounded %}case
    when {{ value }} > {{ century_ms }} then {{ century_ms }}
    when {{ value }} < {{ floor }} then {{ floor }}
    else {{ value }}
end{% endset %}
{{ whole(bounded) }}
{%- endmacro %}
select
    s.case_key, s.process_key, s.at_ms as scored_ms, s.event_number, s.started_ms,
    history.past_ended_ms as history_ms,
    {{ bigint("s.model_key") }} as model_key,
    s.state,
    s.elapsed_ms,
    -- An open case always has a little left, so its ETA is never in the past.
    {{ at_least("s.point_ms", "1000") }} as remaining_ms,
    {{ at_least("s.below_ms", least_reach) }} as below_ms,
    {{ at_least(greatest("s.above_ms", "s.unknown_ms"), least_reach) }} as above_ms,
    {{ whole("s.estimate_ms") }} as statistics_ms,
    {{ whole("s.baseline_ms") }} as baseline_ms,
    {{ day_number(local_ms("s.started_ms")) }} as local_day,
    -- The reason is `situation`, then the usual time of this activity (0 is the whole run), then `basis`.
    {{ bigint("case when s.state = 'blocked' then null when s.standing = 'active' then s.activity_key when s.standing is null then 0 end") }}
        as timed_activity_key,
    case
        when s.state = 'blocked' and s.standing = 'error' then {{ activity }} || ' failed'
        when s.state = 'blocked' then 'stopped after an error'
        when s.standing = 'active' then {{ activity }} || ' has run ' || {{ spoken("s.since_ms") }}
        when s.standing is not null then {{ activity }} || ' ended ' || {{ spoken("s.since_ms") }} || ' ago'
        else 'has run ' || {{ spoken("s.elapsed_ms") }}
    end as situation,
    case
        when s.run_count = 0 then '; no history: this process has no finished run to give statistics yet'
        when s.model_key = 0 then '; from statistics of ' || {{ text("s.run_count") }}
            || case s.run_count when 1 then ' run' else ' runs' end || ', as no model covers this process'
        else ''
    end as basis
from answers s
left join dbml_activities a on a.activity_key = s.activity_key
left join dbml_case_facts history on history.case_key = s.history_key
