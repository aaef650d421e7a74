-- One row per step and kind of flag that its profile suggests, or that it carries already.
-- `measured` is the step's milliseconds or rows, and `usual` is what the profile has for them.
{% from "anomalies/_rules.sql" import few_rows_share, is_known_by, least_step_gap, least_usual_rows %}
with measures as (
    select
        case_key, process_key, activity_key, state, local_day, started_ms, at_ms, until_ms, ended_ms, is_active,
        {{ text("'step_overrun'") }} as kind, net_ms as measured, {{ real("usual_ms") }} as usual,
        -- On a quiet day the pace lowers the limit, but never to a time that would read as normal.
        case
            when working_ms > overrun_ms and working_ms > 1.5 * usual_ms
                and working_ms - usual_ms >= {{ least_step_gap("usual_ms", "usual_run_ms") }} then 1
            else 0
        end as is_beyond
    from dbml_work_checked_steps
    union all
    select
        case_key, process_key, activity_key, state, local_day, started_ms, at_ms, until_ms, ended_ms, is_active,
        'few_rows', row_count, usual_rows,
        -- A step that works in batches has its full count only when the case has finished.
        case
            when row_count between 0 and {{ few_rows_share }} * usual_rows and usual_rows >= {{ least_usual_rows }}
                and is_active = 0 and (is_repeated = 0 or state = 'finished') then 1
            else 0
        end
    from dbml_work_checked_steps
    where row_count is not null and usual_rows is not null
    union all
    select
        c.case_key, c.process_key, n.activity_key, c.state, c.local_day, c.started_ms, c.at_ms, c.until_ms, c.until_ms, 0,
        'skipped_step', 0, n.usual_ms, 1
    from dbml_work_checks c
    {{ lookup }} dbml_profiles n on n.process_key = c.process_key and n.activity_key > 0 and n.slow_limit is not null
    where c.state = 'finished' and c.net_ms > 0 and c.checked_ms is not null and n.run_share >= 0.6
        and not exists (
            select 1 from dbml_attempts a
            where a.case_key = c.case_key and a.activity_key = n.activity_key and {{ is_known_by("a", "c.until_ms") }}
        )
)
select m.*, flag.flagged_ms, flag.measured as flagged_measure
from measures m
left join dbml_flags flag on flag.case_key = m.case_key and flag.activity_key = m.activity_key and flag.kind = m.kind
where m.is_beyond = 1 or flag.flagged_ms is not null
