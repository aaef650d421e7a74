-- One row for each time that a changed case closed. The closing that still stands has no reopened_ms.
{% from "events/_rules.sql" import changed_events, note_types, work_types %}
with closing_rows as (
    select
        e.case_key, e.occurred_ms, e.closes_as,
        (
            select max(earlier.occurred_ms) from dbml_clean_events earlier
            where earlier.case_key = e.case_key and earlier.occurred_ms <= e.occurred_ms
                and earlier.event_type in {{ work_types }}
        ) as last_work_ms
    from {{ changed_events() }}
    where e.closes_as is not null
),
-- Of the closing rows after one stretch of work the first counts, and a failure wins a tie.
first_closings as (
    select
        case_key,
        min(occurred_ms) as closed_ms,
        case when min(case when closes_as = 'failed' then occurred_ms end) = min(occurred_ms)
            then 'failed' else 'finished'
        end as outcome
    from closing_rows
    group by case_key, last_work_ms
),
logged_closings as {{ materialized }} (
    select
        case_key, closed_ms, outcome,
        (
            select min(later.occurred_ms) from dbml_clean_events later
            where later.case_key = first_closings.case_key and later.occurred_ms > first_closings.closed_ms
                and later.event_type in {{ work_types }}
        ) as reopened_ms
    from first_closings
),
unclosed_cases as (
    select
        e.case_key,
        max(e.occurred_ms) as last_row_ms,
        case
            when max(e.is_cancelled) = 1 then 'failed'
            when max(case when e.event_type = 'error' and e.activity_key = 0 then e.occurred_ms end)
                = max(case when e.event_type not in {{ note_types }} then e.occurred_ms end) then 'failed'
            else 'finished'
        end as outcome
    from (
        select case_key from dbml_changed_cases
        {{ "minus" if dialect == "oracle" else "except" }}
        select case_key from logged_closings where reopened_ms is null
    ) changed
    {{ lookup }} dbml_clean_events e on e.case_key = changed.case_key
    group by e.case_key
),
-- A case whose last row was loaded with --closed ends there, unless a recent step is still running.
past_cases as (
    select unclosed.case_key, unclosed.last_row_ms, unclosed.outcome, max(s.closed_running_after_ms) as recent_after_ms
    from unclosed_cases unclosed
    {{ lookup }} dbml_events e on e.case_key = unclosed.case_key and e.occurred_ms = unclosed.last_row_ms
    {{ lookup }} dbml_sources s on s.source_key = e.source_key
    where s.closed_running_after_ms is not null
    group by unclosed.case_key, unclosed.last_row_ms, unclosed.outcome
)
select case_key, closed_ms, outcome, reopened_ms
from logged_closings
union all
select case_key, last_row_ms, outcome, null
from past_cases
where not exists (
    select 1 from dbml_attempts a
    where a.case_key = past_cases.case_key and a.ended_ms is null and a.started_ms > past_cases.recent_after_ms
)
