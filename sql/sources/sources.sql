-- The record of what has been loaded. A file is known by its content, not by its name.

-- name: find
select source_key, options, row_count, loaded_ms from dbml_sources where content_hash = :content_hash and kind = :kind;

-- name: next_key
select coalesce(max(source_key), 0) + 1 from dbml_sources;

-- name: add
insert into dbml_sources (source_key, name, kind, content_hash, options, loaded_ms)
values (:source_key, :name, :kind, :content_hash, :options, :loaded_ms);

-- name: set_row_count
update dbml_sources set row_count = :row_count where source_key = :source_key;

-- name: remove_events
{% call queue_cases() %}select distinct case_key from dbml_events where source_key = :source_key{% endcall %}
delete from dbml_events where source_key = :source_key;

-- name: queue_rejected
-- The cases that a source's rejected rows name.
{% call queue_cases() %}
select k.case_key
from (select distinct process, case_id from dbml_rejections where source_key = :source_key) r
{{ lookup }} dbml_processes p on p.process = r.process
{{ lookup }} dbml_case_keys k on k.process_key = p.process_key and k.case_id = r.case_id
{% endcall %}

-- name: remove
{{ run("sources/sources#queue_rejected") }}
delete from dbml_rejections where source_key = :source_key;
delete from dbml_sources where source_key = :source_key;
