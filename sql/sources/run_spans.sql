-- The stored runs that rows between :from_ms and :until_ms may belong to, for each process in dbml_work_names.
-- Runs that the same load has stored are not refreshed yet, so their times come from the raw log.
with wanted as (
    select p.process_key, p.process from dbml_work_names n {{ lookup }} dbml_processes p on p.process = n.process
),
candidates as (
    select c.case_key
    from wanted
    {{ lookup }} dbml_case_facts c on c.process_key = wanted.process_key
    where c.started_ms <= :until_ms and c.started_ms >= coalesce((
        select max(earlier.started_ms) from dbml_case_facts earlier
        where earlier.process_key = wanted.process_key and earlier.started_ms <= :from_ms
    ), 0)
    union
    select changed.case_key
    from dbml_changed_cases changed
    {{ lookup }} dbml_case_keys k on k.case_key = changed.case_key
    where k.process_key in (select process_key from wanted)
),
spans as (
    select
        candidates.case_key,
        min(e.occurred_ms) as first_ms,
        min(case when e.event_type = 'complete' then e.occurred_ms end) as first_done_ms,
        max(case when e.event_type = 'complete' then e.occurred_ms end) as last_done_ms,
        max(case when e.event_type in ('case_end', 'case_failed') then e.occurred_ms end) as closed_ms
    from candidates
    {{ lookup }} dbml_events e on e.case_key = candidates.case_key
    group by candidates.case_key
)
select
    p.process, k.case_id, spans.first_ms, spans.first_done_ms, spans.last_done_ms, spans.closed_ms,
    case when spans.closed_ms is null then (
        select min(a.activity) from dbml_events e
        {{ lookup }} dbml_activities a on a.activity_key = e.activity_key
        where e.case_key = spans.case_key and e.occurred_ms = spans.first_done_ms and e.event_type = 'complete'
    ) end as first_done
from spans
{{ lookup }} dbml_case_keys k on k.case_key = spans.case_key
{{ lookup }} dbml_processes p on p.process_key = k.process_key;
