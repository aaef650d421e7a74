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
        -- Statistics take the spread of the past runs, widened where there are few of them.
        {% set doubt = "(s.estimate_ms + 0.05 * s.usual_ms) * (0.5 * coalesce(s.relative_spread, 0) + 1.0 / nullif(s.run_count, 0))" %}
        coalesce({{ corrected("o.point") }} - {{ corrected("o.low") }}, 0.7 * {{ doubt }}) as below_ms,
        coalesce({{ corrected("o.high") }} - {{ corrected("o.point") }}, 1.3 * {{ doubt }}) as above_ms
    from dbml_work_moments m
    {{ lookup }} dbml_work_situations s on s.moment_key = m.moment_key
    left join dbml_work_outputs o on o.moment_key = s.moment_key
    left join dbml_work_features f on f.moment_key = o.moment_key
)
{% macro at_least(value, floor) %}{{ whole("case when " ~ value ~ " < " ~ floor ~ " then " ~ floor ~ " else " ~ value ~ " end") }}{% endmacro %}
select
    s.case_key, s.process_key, s.at_ms as scored_ms, s.event_number, s.started_ms,
    history.past_ended_ms as history_ms,
    {{ bigint("s.model_key") }} as model_key,
    s.state,
    s.elapsed_ms,
    -- An open case always has a little left, so its ETA is never in the past.
    {{ at_least("s.point_ms", "1000") }} as remaining_ms,
    {{ at_least("s.below_ms", "500 + 0.01 * abs(s.point_ms)") }} as below_ms,
    {{ at_least("s.above_ms", "500 + 0.01 * abs(s.point_ms)") }} as above_ms,
    {{ whole("s.estimate_ms") }} as statistics_ms,
    {{ whole("s.baseline_ms") }} as baseline_ms,
    {{ whole("s.usual_ms") }} as usual_ms,
    case
        when s.state = 'blocked' and s.standing = 'error' then {{ activity }} || ' failed; the ETA assumes a restart now'
        when s.state = 'blocked' then 'stopped after an error; the ETA assumes a restart now'
        when s.standing = 'active' then {{ activity }} || ' has run ' || {{ spoken("s.since_ms") }}
            || case when s.usual_step_ms is null then '' else ', usually ' || {{ spoken("s.usual_step_ms") }} end
        when s.standing is not null then {{ activity }} || ' ended ' || {{ spoken("s.since_ms") }} || ' ago'
        else 'has run ' || {{ spoken("s.elapsed_ms") }}
            || case when s.usual_ms is null then '' else ', usually ' || {{ spoken("s.usual_ms") }} end
    end || case
        when s.run_count = 0 then '; no history: this process has no finished run to give statistics yet'
        when s.model_key = 0 then '; from statistics of ' || {{ text("s.run_count") }}
            || case s.run_count when 1 then ' run' else ' runs' end || ', as no model covers this process'
        else ''
    end as reason
from answers s
left join dbml_activities a on a.activity_key = s.activity_key
left join dbml_case_facts history on history.case_key = s.history_key
