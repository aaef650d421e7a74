{#
The CTEs that lead to stopping_steps: for each of `idle_moments`, at which no step is active, the failed steps that the
case has stopped at. Their work is still to do, so the case makes no progress while it waits.
#}
{% from "features/_rules.sql" import most_current_steps %}
{% macro stopping_steps(idle_moments) -%}
unretried as {{ materialized }} (
    select
        m.moment_key, m.case_key, m.history_key, m.event_number, failed.activity_key, failed.end_number,
        m.at_ms - failed.ended_ms as since_ms,
        (
            select m.at_ms - max(e.occurred_ms) from dbml_clean_events e
            where e.case_key = m.case_key and e.occurred_ms <= m.last_row_ms and e.event_number <= m.event_number
                and e.event_type in ('start', 'complete', 'error')
        ) as idle_ms,
        row_number() over (partition by m.moment_key order by failed.end_number desc) as recency
    from {{ idle_moments }} m
    {{ lookup }} dbml_case_facts c on c.case_key = m.case_key and c.error_count > 0
    {% call join_by_index("dbml_attempts", "failed") %}
        failed.case_key = c.case_key and failed.outcome = 'error' and failed.end_number <= m.event_number
    {% endcall %}
    where not exists (
        select 1 from dbml_attempts retry
        where retry.case_key = failed.case_key and retry.activity_key = failed.activity_key
            and retry.start_number > failed.start_number and retry.start_number <= m.event_number
    )
),
-- Some processes carry on past a failed step, and finish without it.
carrying_on as {{ materialized }} (
    select wanted.history_key
    from (select distinct history_key from unretried) wanted
    where exists (
        select 1 from dbml_work_past_runs run
        {{ lookup }} dbml_step_facts past on past.case_key = run.case_key
        where run.history_key = wanted.history_key and past.past_error_count = past.attempt_count
    )
),
stopping_steps as {{ materialized }} (
    select f.moment_key, f.activity_key, f.since_ms
    from unretried f
    left join carrying_on on carrying_on.history_key = f.history_key
    left join dbml_work_usual_runs runs on runs.history_key = f.history_key
    where f.recency <= {{ most_current_steps }} and 1 = case
        -- Idle for unusually long: then any process has stopped, at its latest failure.
        when f.recency = 1 and f.idle_ms > {{ greatest(10 * minute_ms, "0.25 * coalesce(runs.median_ms, 0)") }} then 1
        when carrying_on.history_key is not null or runs.history_key is null then 0
        -- Otherwise it has, unless the step that came next in the latest run has started since.
        when not exists (
            select 1 from dbml_attempts later
            where later.case_key = f.case_key and later.start_number > f.end_number and later.start_number <= f.event_number
                and later.activity_key = (
                    select successor.activity_key
                    from dbml_step_facts own
                    {{ lookup }} dbml_step_facts successor on successor.case_key = own.case_key
                    where own.case_key = f.history_key and own.activity_key = f.activity_key
                        and successor.activity_key <> own.activity_key
                        and successor.past_before_ms >= own.past_before_ms + own.past_net_ms
                    order by successor.past_before_ms, successor.activity_key {{ first_rows(1) }}
                )
        ) then 1
    end
)
{%- endmacro %}
