-- One row per distinct event of each changed case, numbered in the order that things happened.
{% set source_span = 1000000000000 %}
with end_activities as (
    select a.activity_key
    from dbml_end_activities configured
    {{ lookup }} dbml_processes p on configured.process in ('*', p.process)
    {{ lookup }} dbml_activities a on a.process_key = p.process_key and a.activity = configured.activity
),
-- In a log that names no steps, the one activity of a process has the process's name, and is the whole run.
whole_runs as (
    select a.activity_key
    from dbml_processes p
    {{ lookup }} dbml_activities a on a.process_key = p.process_key and a.activity = p.process
    where not exists (select 1 from dbml_activities other where other.process_key = p.process_key and other.activity <> p.process)
),
changed as {{ materialized }} (
    select
        changed.case_key,
        (select max(e.source_key) - min(e.source_key) from dbml_events e where e.case_key = changed.case_key) as source_spread
    from dbml_changed_cases changed
),
{% set event = "case_key, occurred_ms, activity_key, event_type" %}
{% macro logged_events(spread) %}
    select
        e.case_key, e.occurred_ms, e.activity_key, e.event_type, e.row_count,
        -- Events at one moment keep their source order. A step row's start comes before its end.
        min(
            e.source_key * {{ source_span }} + e.position * 4
            + case e.event_type when 'start' then 0 when 'case_end' then 2 when 'case_failed' then 2 else 1 end
        ) as arrival
    from changed
    {% call join_by_index("dbml_events", "e") %}e.case_key = changed.case_key{% endcall %}
    where changed.source_spread {{ spread }}
    group by e.case_key, e.occurred_ms, e.activity_key, e.event_type, e.row_count, e.fingerprint, e.source_key
{% endmacro %}
-- Two exports of one event may differ in any other column, so it happened as often as any one source says.
copies as (
    select
        logged.*,
        row_number() over (partition by {{ event }}, {{ quotient("arrival", source_span) }} order by arrival) as copy_number
    from ({{ logged_events("> 0") }}) logged
),
distinct_events as (
    {{ logged_events("= 0") }}
    union all
    select {{ event }}, max(row_count), min(arrival) from copies group by {{ event }}, copy_number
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
        when event_type in ('error', 'cancelled') and activity_key in (select activity_key from whole_runs) then 'failed'
    end as closes_as,
    row_count,
    {{ quotient("arrival", source_span) }} as source_key,
    {{ quotient(remainder("arrival", source_span), 4) }} as position
from distinct_events
