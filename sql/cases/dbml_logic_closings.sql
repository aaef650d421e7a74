-- One row for each time that a changed case closed. The closing that still stands has no reopened_ms.
{% from "cases/_closed.sql" import exported_ms %}
{% from "events/_rules.sql" import changed_events, work_types %}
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
    select changed.case_key, (select max(e.occurred_ms) from dbml_clean_events e where e.case_key = changed.case_key) as last_row_ms
    from (
        select case_key from dbml_changed_cases
        {{ "minus" if dialect == "oracle" else "except" }}
        select case_key from logged_closings where reopened_ms is null
    ) changed
)
select case_key, closed_ms, outcome, reopened_ms
from logged_closings
union all
-- A case whose last row was loaded with --closed ends there, unless it was judged to be open or abandoned.
select unclosed.case_key, unclosed.last_row_ms, coalesce(k.closed_as, 'finished'), null
from unclosed_cases unclosed
{{ lookup }} dbml_case_keys k on k.case_key = unclosed.case_key
where coalesce(k.closed_as, 'finished') in ('finished', 'failed')
    and {{ exported_ms("unclosed.case_key", "unclosed.last_row_ms") }} is not null
