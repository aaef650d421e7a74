-- One row per moment that has any history. Every column after process_key is a feature; null means missing.
-- A model corrects estimate_ms, in units of scale_ms. Stored models name their columns, so rename none.
-- A chain is described by its recent runs, and a caseload by its own activities. Each has nulls for the other's features.
-- key: moment_key
{% from "features/_rules.sql" import attribute_slots, activity_slots %}
{% macro scaled(ms) %}({{ ms }}) / m.scale_ms{% endmacro %}
with moments as {{ materialized }} (
    select
        m.moment_key, m.process_key, m.case_key, m.event_number, m.at_ms - m.last_row_ms as silence_ms,
        s.state, s.elapsed_ms, s.restart_ms,
        {% for column in ["m.moment_key", "m.history_key", "m.at_ms", "s.baseline_ms"] %}
        case when caseload.code is null then {{ column }} end as chain_{{ column[2:] }},
        {% endfor %}
        case when caseload.code is null then s.estimate_ms else 0 end as estimate_ms,
        {{ real("coalesce(caseload.code, s.estimate_ms + 0.1 * s.usual_ms + 1000)") }} as scale_ms,
        {{ local_ms("m.at_ms") }} as local_ms
    from dbml_work_moments m
    {{ lookup }} dbml_work_situations s on s.moment_key = m.moment_key
    left join dbml_work_encodings caseload on caseload.process_key = m.process_key and caseload.kind = 'caseload'
    where s.run_count > 0
)
{% set day = day_number("m.local_ms") %}
select
    m.moment_key,
    m.process_key,
    m.estimate_ms,
    m.scale_ms,
    {{ scaled("m.estimate_ms") }} as estimate,
    {{ scaled("m.chain_baseline_ms") }} as baseline,
    {{ scaled("m.elapsed_ms") }} as elapsed,
    {{ scaled("m.silence_ms") }} as silence,
    m.restart_ms,
    m.event_number,
    case m.state when 'blocked' then 1 else 0 end as is_blocked,
    {{ weekday(day) }} as weekday,
    {{ real("m.local_ms - " ~ bigint(day_ms) ~ " * " ~ day) }} / {{ hour_ms }} as local_hour,
    -- From -2, the last day but one of a month, to 1, the second day of the next.
    case when {{ day_of_month(day ~ " + 2") }} <= 4 then {{ day_of_month(day ~ " + 2") }} - 3 end as month_turn,
    loads.open_count,
    {% for run in ["median", "latest", "shortest", "longest"] %}
    {{ scaled("runs." ~ run ~ "_ms - m.elapsed_ms") }} as {{ run }}_run_left,
    {% endfor %}
    step.active_count,
    step.run_count as step_run_count,
    {{ scaled("step.since_ms") }} as step_age,
    {{ scaled("step.usual_ms") }} as step_usual,
    {{ scaled("step.step_left_ms") }} as step_left,
    {{ scaled("step.usual_after_ms") }} as usual_after,
    {{ scaled("step.shortest_after_ms") }} as shortest_after,
    {{ scaled("step.left_ms") }} as usual_left,
    {% for left in [
        "p10", "p25", "p75", "p90", "shortest", "longest", "latest",
        "mean", "broad_mean", "recent_mean", "plain_mean", "outlasting_mean", "active_mean", "active_plain_mean",
    ] %}
    {{ scaled("runs_like." ~ left ~ "_ms") }} as similar_{{ left }},
    {% endfor %}
    runs_like.weight as similar_weight,
    runs_like.recency as similar_recency,
    runs_like.least_distance,
    runs_like.latest_distance - runs_like.least_distance as latest_distance,
    runs_like.overrun, runs_like.plain_overrun, runs_like.outlasting_share, runs_like.delay, runs_like.plain_delay,
    pace.slowness, pace.unevenness, pace.latest_slowness, pace.late_slowness, pace.last_step_slowness,
    pace.extra_errors, pace.extra_rows,
    {{ scaled("runs_like.latest_ms * (1 + pace.latest_slowness) / (1 - pace.latest_slowness)") }} as latest_at_this_pace,
    visit.code as activity,
    visit.previous_code as previous_activity,
    visit.earlier_code as earlier_activity,
    case visit.event_type when 'start' then 1 when 'complete' then 2 when 'error' then 3 end as event_kind,
    visit.visit_number,
    visit.activity_count,
    {% for gap in ["gap", "previous_gap", "longest_gap"] %}
    {{ scaled("visit." ~ gap ~ "_ms") }} as {{ gap }},
    {% endfor %}
    {% for slot in range(activity_slots) %}
    {{ scaled("ages.since_" ~ slot ~ "_ms") }} as since_landmark_{{ slot }},
    {% endfor %}
    {% for slot in range(attribute_slots) %}
    (
        select a.code from dbml_work_attribute_values a
        where a.case_key = m.case_key and a.slot = {{ slot }} and a.event_number <= m.event_number
        order by a.event_number desc {{ first_rows(1) }}
    ) as attribute_{{ slot }}{{ "," if not loop.last }}
    {% endfor %}
from moments m
left join dbml_work_usual_runs runs on runs.history_key = m.chain_history_key
left join dbml_work_step_estimates step on step.moment_key = m.chain_moment_key and step.lead_rank = 1
left join dbml_work_similar_runs runs_like on runs_like.moment_key = m.moment_key
left join dbml_work_paces pace on pace.moment_key = m.moment_key
left join dbml_work_loads loads on loads.at_ms = m.chain_at_ms
left join dbml_work_recent_activities visit on visit.case_key = m.case_key and visit.event_number = m.event_number
left join dbml_work_times_since ages on ages.moment_key = m.moment_key
