-- One row per moment: the case's state and net age, and what plain statistics expect of it.
-- key: moment_key
{% from "events/_rules.sql" import note_types %}
{% from "features/_rules.sql" import known_restart %}
with moments as {{ materialized }} (
    select
        m.moment_key, m.case_key, m.history_key, m.at_ms, m.started_ms, m.event_number,
        (
            select max(e.occurred_ms) from dbml_clean_events e
            where e.case_key = m.case_key and e.occurred_ms <= m.last_row_ms and e.event_number <= m.event_number
                and e.event_type not in {{ note_types }}
        ) as last_moment_ms,
        {{ known_restart("m") }} as restart_ms
    from dbml_work_moments m
),
with_waits as {{ materialized }} (
    select
        m.*, s.activity_key, s.standing, s.since_ms, s.left_ms,
        case when coalesce(s.active_count, 0) = 0 and exists (
            select 1 from dbml_clean_events e
            where e.case_key = m.case_key and e.occurred_ms = m.last_moment_ms and e.event_number <= m.event_number
                and e.event_type = 'error'
        ) then 1 else 0 end as has_just_failed
    from moments m
    left join dbml_work_step_estimates s on s.moment_key = m.moment_key and s.lead_rank = 1
),
with_age as (
    select
        m.*,
        case when has_just_failed = 1 or standing = 'error' then last_moment_ms else at_ms end - started_ms - restart_ms as elapsed_ms
    from with_waits m
)
select
    m.moment_key,
    case
        when m.has_just_failed = 1 then 'blocked'
        -- The other branches have ended since. The next of their steps gets a moment to start.
        when m.standing = 'error' and m.at_ms - m.last_moment_ms > {{ greatest(minute_ms, "0.02 * coalesce(runs.median_ms, 0)") }}
            then 'blocked'
        else 'running'
    end as state,
    m.elapsed_ms,
    m.restart_ms,
    m.activity_key,
    m.standing,
    m.since_ms,
    coalesce(runs.run_count, 0) as run_count,
    runs.median_ms as usual_ms,
    -- What a scheduler would say: the mean of the last ten runs, less the time spent.
    case when runs.mean_ms < m.elapsed_ms then 0 else runs.mean_ms - m.elapsed_ms end as baseline_ms,
    coalesce(
        runs_like.p50_ms,
        m.left_ms,
        (
            select avg({{ real("run.net_ms - m.elapsed_ms") }}) from dbml_work_past_runs run
            where run.history_key = m.history_key and run.net_ms > m.elapsed_ms
        ),
        case when runs.run_count > 0 then 0.25 * m.elapsed_ms end
    ) as estimate_ms,
    (runs.longest_ms - runs.shortest_ms) / nullif(runs.median_ms, 0) as relative_spread
from with_age m
left join dbml_work_usual_runs runs on runs.history_key = m.history_key
left join dbml_work_similar_runs runs_like on runs_like.moment_key = m.moment_key
