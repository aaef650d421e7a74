-- Predicts for a posted case, inside a transaction that is never committed.
{% from "predictions/_columns.sql" import fit_past_profiles, interval_ends, prediction_columns, with_past_profiles %}
{% set wait = wait_ms | default(0) | int %}

-- name: process_key
select process_key from dbml_processes where process = :process;

-- name: lock
{% if dialect == "sqlite" %}
pragma busy_timeout = {{ wait }};
{% elif dialect == "postgresql" %}
set local lock_timeout = {{ wait }};
{% else %}
select sql_checksum from dbml_state for update wait {{ wait // 1000 }};
{% endif %}
{{ run("schema/transactions#begin_writing") }}

-- name: restore_wait
-- Only on SQLite does the limit outlast the transaction.
{% if dialect == "sqlite" %}
pragma busy_timeout = {{ wait }};
{% endif %}

-- name: set_backlog_aside
-- Other cases that await a refresh would be refreshed for nothing, while ticks wait.
delete from dbml_case_queue where consumer = 'refresh';

-- name: set_stored_case_aside
-- The posted case stands in for the stored one of its id, or the two would count as running side by side.
delete from dbml_case_facts
where case_key in (select case_key from dbml_case_keys where process_key = :process_key and case_id = :case_id);

-- name: case_key
select case_key from dbml_case_keys where process_key = :process_key and case_id = :case_id;

-- name: predict
{{ fill("dbml_work_estimates") }}
{{ fit_past_profiles("dbml_work_estimates") }}
select {{ prediction_columns() }}, {{ seconds("s.usual_ms") }} as usual_seconds
from (
    select e.*, {{ interval_ends("e", "own", "overall") }}
    from ({{ with_past_profiles("dbml_work_estimates") }}) e
    left join dbml_calibration own on own.model_key = e.model_key and own.process_key = e.process_key
    left join dbml_calibration overall on overall.model_key = e.model_key and overall.process_key = 0
) s
join dbml_case_keys k on k.case_key = s.case_key
join dbml_processes p on p.process_key = k.process_key;
