-- What dbml/history/closed.py reads and writes to judge the cases of files that were loaded with --closed.
{% from "cases/_closed.sql" import exported_ms %}
{% from "events/_rules.sql" import note_types, work_types %}

-- name: note_file
update dbml_sources set closed_running_after_ms = :exported_ms - {{ day_ms }} where source_key = :source_key;
insert into dbml_process_queue (consumer, process_key)
select distinct 'closed', k.process_key
from dbml_changed_cases changed
{{ lookup }} dbml_case_keys k on k.case_key = changed.case_key;

-- name: processes
select process_key from {{ queued_processes("closed") }} queued;

-- name: cases
{% macro last_ms(condition) %}max(case when {{ condition }} then e.occurred_ms end){% endmacro %}
select
    c.case_key, c.started_ms, c.last_row_ms, k.closed_as,
    {{ exported_ms("c.case_key", "c.last_row_ms") }} as exported_ms,
    coalesce(rows_of.moment_ms, c.last_row_ms) as last_moment_ms,
    rows_of.cancelled_ms,
    case when rows_of.closing_ms >= coalesce(rows_of.work_ms, rows_of.closing_ms) then c.state end as logged_state,
    case when rows_of.fatal_ms = rows_of.moment_ms then 1 else 0 end as ends_in_error,
    case when rows_of.bare_start_ms > coalesce(rows_of.other_ms, rows_of.bare_start_ms - 1) then 1 else 0 end as ends_in_start
from (
    select
        own.case_key,
        {{ last_ms("e.event_type not in " ~ note_types) }} as moment_ms,
        {{ last_ms("e.event_type in " ~ work_types) }} as work_ms,
        {{ last_ms("e.closes_as is not null") }} as closing_ms,
        {{ last_ms("e.is_cancelled = 1") }} as cancelled_ms,
        {{ last_ms("e.event_type = 'error' and e.activity_key = 0") }} as fatal_ms,
        {{ last_ms("e.event_type = 'start' and e.activity_key = 0") }} as bare_start_ms,
        {{ last_ms("e.event_type in ('complete', 'error') or (e.event_type = 'start' and e.activity_key <> 0)") }} as other_ms
    from dbml_case_keys own
    {% call join_by_index("dbml_clean_events", "e") %}e.case_key = own.case_key{% endcall %}
    where own.process_key = :process_key
    group by own.case_key
) rows_of
{{ lookup }} dbml_case_facts c on c.case_key = rows_of.case_key
{{ lookup }} dbml_case_keys k on k.case_key = c.case_key
order by c.started_ms, k.case_id;

-- name: attempts
select a.case_key, a.activity_key, a.started_ms, a.ended_ms, a.outcome, a.is_start_logged
from dbml_case_keys k
{% call join_by_index("dbml_attempts", "a") %}a.case_key = k.case_key{% endcall %}
where k.process_key = :process_key
order by a.case_key, a.activity_key, a.start_number;

-- name: skipped
select e.case_key, e.activity_key
from dbml_case_keys k
{% call join_by_index("dbml_events", "e") %}e.case_key = k.case_key{% endcall %}
where k.process_key = :process_key and e.event_type = 'progress' and e.attributes like :mark;

-- name: store_state
update dbml_case_keys set closed_as = :closed_as where case_key = :case_key;
{% call queue_cases() %}select case_key from dbml_case_keys where case_key = :case_key{% endcall %}

-- name: done
delete from dbml_process_queue where consumer = 'closed';
