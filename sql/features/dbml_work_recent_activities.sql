-- One row per event of a caseload's case: the way that the case came there. Only next_number looks ahead.
-- key: case_key, event_number
{% set in_order = "over (partition by case_key order by event_number rows unbounded preceding)" %}
{% set before = "over (partition by case_key order by event_number)" %}
with events as (
    select
        e.case_key, wanted.process_key, e.event_number, e.occurred_ms, e.activity_key, e.event_type,
        (
            select activity.code from dbml_work_encodings activity
            where activity.process_key = wanted.process_key and activity.kind = 'activity'
                and activity.subject = e.activity_key and activity.label = e.event_type
        ) as code,
        e.occurred_ms - lag(e.occurred_ms) over (partition by e.case_key order by e.event_number) as gap_ms,
        {% set by_activity = "over (partition by e.case_key, e.activity_key order by e.event_number)" %}
        row_number() {{ by_activity }} as visit_number,
        lead(e.event_number) {{ by_activity }} as next_number
    from (select case_key, process_key, max(event_number) as event_number from dbml_work_moments group by case_key, process_key) wanted
    {{ lookup }} dbml_work_encodings caseload on caseload.process_key = wanted.process_key and caseload.kind = 'caseload'
    {{ lookup }} dbml_clean_events e on e.case_key = wanted.case_key and e.event_number <= wanted.event_number
)
select
    {{ bigint("case_key") }} as case_key, {{ bigint("event_number") }} as event_number,
    process_key, occurred_ms, activity_key, event_type, visit_number, next_number, code, gap_ms,
    lag(code) {{ before }} as previous_code,
    lag(code, 2) {{ before }} as earlier_code,
    lag(gap_ms) {{ before }} as previous_gap_ms,
    max(gap_ms) {{ in_order }} as longest_gap_ms,
    count(case when visit_number = 1 then 1 end) {{ in_order }} as activity_count
from events
