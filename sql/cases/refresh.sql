-- Brings the caches up to date for the cases in dbml_changed_cases. Each logic view reads the caches before it.

-- name: queue_all
-- A case whose events retention has deleted cannot be rebuilt, so it stays as it is.
{% call queue_cases() %}
select case_key from dbml_case_keys k
where exists (select 1 from dbml_events e where e.case_key = k.case_key) {{ also | default("") }}
{% endcall %}

-- name: changed_count
select count(*) from dbml_changed_cases;

-- name: prepare
-- Done once, for all the changed cases, however they are then split into batches.
{{ analyze("dbml_case_queue") }}
{% for table in ["dbml_processes", "dbml_activities", "dbml_case_keys", "dbml_events", "dbml_rejections"] %}
{{ analyze_if_grown(table) }}
{% endfor %}
{{ run("cases/reused_ids") }}

-- name: changed
{% from "cases/_closed.sql" import exported_ms %}
{% from "cases/_caches.sql" import caches %}
{% from "cases/_replace.sql" import replace_changed %}
{% from "events/_rules.sql" import changed_facts %}
-- Statistics move only for a day with a case that has ended, before the change or after it.
{% set queue_days %}
insert into dbml_process_queue (consumer, process_key, from_ms)
select distinct 'statistics', c.process_key, {{ bigint("c.local_day") }} * {{ day_ms }}
from {{ changed_facts() }}
where c.ended_ms is not null;
{% endset %}
{# A parallel batch has taken its cases off the queue, into a table that hides the view. #}
{% set is_parallel = fresh_from is defined %}
{{ run("cases/refresh#prepare") if not is_parallel and is_batch is not defined }}
{{ analyze("dbml_changed_cases" if is_parallel else "dbml_case_queue") if is_parallel or is_batch is defined }}
{{ queue_days }}
delete from dbml_silent_cases where case_key in (select case_key from dbml_changed_cases);
{% for cache, key in caches %}
{# A view would read the shared queue, not a batch's own cases. #}
{% set selects = {
    "views": "select * from dbml_logic_" ~ cache, "selects": select_of("dbml_logic_" ~ cache), "file": "select * from batch_file.dbml_" ~ cache,
} %}
{{ replace_changed("dbml_" ~ cache, ["case_key"] + key, selects[fresh_from | default("views")]) }}
{{ analyze_if_grown("dbml_" ~ cache) }}
{% endfor %}
insert into dbml_silent_cases (case_key, state)
select k.case_key, 'abandoned'
from dbml_changed_cases changed
{{ lookup }} dbml_case_keys k on k.case_key = changed.case_key and k.closed_as = 'abandoned'
{{ lookup }} dbml_case_facts c on c.case_key = k.case_key
where c.ended_ms is null and {{ exported_ms("c.case_key", "c.last_row_ms") }} is not null;
{{ queue_days }}
{{ run("schedules/note_changes") }}
{{ run("anomalies/watch") }}
{{ run("structure/note_changes") }}
{% if not is_parallel %}delete from dbml_case_queue where consumer = 'refresh';{% endif %}

-- name: start_backlog
{{ run("cases/refresh#prepare") }}
{{ fill("dbml_work_backlog") }}
delete from dbml_case_queue where consumer = 'refresh';
select distinct batch_number from dbml_work_backlog order by batch_number;

-- name: next_batch
insert into dbml_case_queue (consumer, case_key)
select 'refresh', case_key from dbml_work_backlog where batch_number = :batch_number;
{{ run("cases/refresh#changed", is_batch="yes") }}

-- name: finish
{{ analyze("dbml_case_queue") }}
{{ run("statistics/refresh") }}
{{ run("health/jobs#future_rows") }}
