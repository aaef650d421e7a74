-- One row per attempt at a step of each changed case. It is active from start_number until end_number.
{% from "events/_rules.sql" import changed_events, work_types %}
{% from "steps/_overlaps.sql" import row_ends %}
{% from "steps/_tangled.sql" import tangled_attempts %}
-- Rows that end every active step. A case's last closing is left to dbml_case_facts, which saves a row per step.
with stops as {{ materialized }} (
    select e.case_key, e.occurred_ms, e.event_number
    from {{ changed_events() }}
    where case
        when e.event_type = 'error' and e.activity_key = 0 then 1
        when e.closes_as is not null then (
            select 1 from dbml_clean_events later
            where later.case_key = e.case_key and later.occurred_ms > e.occurred_ms
                and later.event_type in {{ work_types }}
            {{ first_rows(1) }}
        )
    end = 1
),
-- Nearly every step is one start and then one end, and needs none of the costly windows that the others do.
steps as {{ materialized }} (
    select
        e.case_key, e.activity_key,
        case when count(*) = 2 and count(case when e.event_type = 'start' then 1 end) = 1
            and min(case when e.event_type = 'start' then e.event_number end) = min(e.event_number)
            and e.case_key not in (select case_key from stops)
        then 1 else 0 end as is_plain,
        case when count(*) > 2 and max(e.event_type) = 'start' then 1 else 0 end as may_overlap,
        min(e.event_number) as start_number,
        max(e.event_number) as end_number,
        min(e.occurred_ms) as started_ms,
        max(e.occurred_ms) as ended_ms,
        min(e.event_type) as outcome,
        coalesce(max(case when e.event_type <> 'start' then e.row_count end), max(e.row_count)) as row_count
    from {{ changed_events() }}
    where e.activity_key <> 0 and e.event_type in ('start', 'complete', 'error')
    group by e.case_key, e.activity_key
),
{{ row_ends("steps") }},
tangled_rows as (
    select e.case_key, e.activity_key, e.occurred_ms, e.event_number, e.event_type, e.row_count, {{ bigint("null") }} as goes_on
    from (select distinct case_key from steps where is_plain = 0) tangled
    {% call join_by_index("dbml_clean_events", "e") %}e.case_key = tangled.case_key{% endcall %}
    where e.event_type in ('start', 'complete', 'error')
        and (e.case_key, e.activity_key) in (select case_key, activity_key from steps where is_plain = 0)
    union all
    select stops.case_key, e.activity_key, stops.occurred_ms, stops.event_number, 'stop', null, null
    from stops
    {% call join_by_index("dbml_clean_events", "e") %}e.case_key = stops.case_key and e.occurred_ms <= stops.occurred_ms{% endcall %}
    where e.activity_key <> 0 and e.event_type = 'start'
    union all
    select case_key, activity_key, occurred_ms, null, null, null, goes_on from row_ends
),
{{ tangled_attempts("tangled_rows") }}
select case_key, activity_key, start_number, end_number, started_ms, ended_ms, 1 as is_start_logged, outcome, row_count
from steps
where is_plain = 1
union all
select * from tangled_attempts
