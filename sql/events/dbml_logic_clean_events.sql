-- One row per distinct event of each changed case, numbered in the order that things happened.
{% set source_span = 1000000000000 %}
with end_activities as (
    select a.activity_key
    from dbml_end_activities configured
    {{ lookup }} dbml_processes p on configured.process in ('*', p.process)
    {{ lookup }} dbml_activities a on a.process_key = p.process_key and a.activity = configured.activity
),
-- Events at one moment keep their source order. A step row's start comes before its end.
distinct_events as (
    select
        e.case_key, e.occurred_ms, e.activity_key, e.event_type, e.row_count,
        min(
            e.source_key * {{ source_span }} + e.position * 4
            + case e.event_type when 'start' then 0 when 'case_end' then 2 when 'case_failed' then 2 else 1 end
        ) as arrival
    from dbml_changed_cases changed
    {{ lookup }} dbml_events e on e.case_key = changed.case_key
    group by e.case_key, e.occurred_ms, e.activity_key, e.event_type, e.row_count, e.fingerprint
)
select
    case_key,
    occurred_ms,
    row_number() over (partition by case_key order by occurred_ms, arrival) as event_number,
    activity_key,
    case event_type when 'cancelled' then 'error' else event_type end as event_type,
    case event_type when 'cancelled' then 1 else 0 end as is_cancelled,
    case
        when event_type = 'case_failed' then 'failed'
        when event_type = 'case_end' then 'finished'
        when event_type = 'complete' and activity_key in (select activity_key from end_activities) then 'finished'
    end as closes_as,
    row_count,
    {{ quotient("arrival", source_span) }} as source_key,
    {{ quotient(remainder("arrival", source_span), 4) }} as position
from distinct_events
