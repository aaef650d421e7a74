-- One row per moment that has any history. Every column after process_key is a feature; null means missing.
-- A model corrects estimate_ms, in units of scale_ms. Stored models name their columns, so rename none.
-- key: moment_key
{% macro scaled(ms) %}({{ ms }}) / m.scale_ms{% endmacro %}
with moments as {{ materialized }} (
    select
        m.moment_key, m.process_key, m.history_key, m.event_number, m.at_ms - m.last_row_ms as silence_ms,
        s.state, s.elapsed_ms, s.restart_ms, s.estimate_ms, s.baseline_ms,
        {{ real("s.estimate_ms + 0.05 * s.usual_ms + 1000") }} as scale_ms,
        {{ local_ms("m.at_ms") }} as local_ms
    from dbml_work_moments m
    {{ lookup }} dbml_work_situations s on s.moment_key = m.moment_key
    where s.run_count > 0
)
select
    m.moment_key,
    m.process_key,
    m.estimate_ms,
    m.scale_ms,
    {{ scaled("m.estimate_ms") }} as estimate,
    {{ scaled("m.baseline_ms") }} as baseline,
    {{ scaled("m.elapsed_ms") }} as elapsed,
    {{ scaled("m.silence_ms") }} as silence,
    m.restart_ms,
    m.event_number,
    case m.state when 'blocked' then 1 else 0 end as is_blocked,
    {{ weekday(day_number("m.local_ms")) }} as weekday,
    {{ real("m.local_ms - " ~ bigint(day_ms) ~ " * " ~ day_number("m.local_ms")) }} / {{ hour_ms }} as local_hour,
    runs.run_count,
    {{ scaled("runs.median_ms - m.elapsed_ms") }} as median_run_left,
    {{ scaled("runs.latest_ms - m.elapsed_ms") }} as latest_run_left,
    {{ scaled("runs.shortest_ms - m.elapsed_ms") }} as shortest_run_left,
    {{ scaled("runs.longest_ms - m.elapsed_ms") }} as longest_run_left,
    step.active_count,
    step.run_count as step_run_count,
    {{ scaled("step.since_ms") }} as step_age,
    {{ scaled("step.usual_ms") }} as step_usual,
    {{ scaled("step.longest_ms - step.since_ms") }} as step_longest_left,
    {{ scaled("step.step_left_ms") }} as step_left,
    {{ scaled("step.usual_after_ms") }} as usual_after,
    {{ scaled("step.latest_after_ms") }} as latest_after,
    {{ scaled("step.shortest_after_ms") }} as shortest_after,
    {{ scaled("step.longest_after_ms") }} as longest_after,
    (m.elapsed_ms - step.since_ms + 1000)
        / (step.usual_before_ms + case step.standing when 'active' then 0 else step.usual_ms end + 1000) as pace
from moments m
{{ lookup }} dbml_work_usual_runs runs on runs.history_key = m.history_key
left join dbml_work_step_estimates step on step.moment_key = m.moment_key and step.lead_rank = 1
