-- What `load` reports about a source.

-- name: rejections
with reasons as (
    select reason, count(*) as row_count, min(position) as position
    from dbml_rejections
    where source_key = :source_key
    group by reason
)
select reasons.reason, reasons.row_count, reasons.position, r.raw_text
from reasons
join dbml_rejections r on r.source_key = :source_key and r.position = reasons.position and r.reason = reasons.reason
order by reasons.row_count desc, reasons.position;

-- name: is_closed
select count(closed_running_after_ms) from dbml_sources where source_key = :source_key;

-- name: has_ended_case
-- Events have no index by source, so the search starts where new rows usually are: in the latest cases.
select 1
from dbml_case_facts latest
where (select 1 from dbml_events e where e.case_key = latest.case_key and e.source_key = :source_key {{ first_rows(1) }}) = 1
    and (
        select 1 from dbml_case_facts c where c.process_key = latest.process_key and c.ended_ms is not null {{ first_rows(1) }}
    ) = 1
order by latest.last_row_ms desc
{{ first_rows(1) }};

-- name: sample_cases
select p.process, k.case_id, c.state, c.started_ms, {{ seconds("c.net_ms") }} as net_seconds, c.event_count
from dbml_case_facts c
join dbml_case_keys k on k.case_key = c.case_key
join dbml_processes p on p.process_key = c.process_key
order by c.case_key
{{ first_rows(5) }};
