-- What is attached, and how far each log has been read.
{% from "attach/_limits.sql" import lowest %}
{% from "attach/_local.sql" import open_places %}

-- name: health
select
    a.name,
    (select count(*) from dbml_rejections r where r.source_key = s.source_key) as rejected_count,
    {{ utc_time("h.success_ms") }} as last_read_at,
    case when h.error_ms >= coalesce(h.success_ms, h.error_ms) then h.last_error end as error
from dbml_attachments a
join dbml_sources s on s.kind = 'attached' and s.name = a.name
left join dbml_job_health h on h.job = 'attach/' || a.name
order by a.name;

-- name: definitions
select a.is_followed, a.definition, s.source_key
from dbml_attachments a
join dbml_sources s on s.kind = 'attached' and s.name = a.name
order by a.name;

-- name: define
update dbml_sources set content_hash = null where source_key = :source_key;
delete from dbml_attachments where name = :name;
insert into dbml_attachments (name, is_followed, definition) values (:name, 1, :definition);
delete from dbml_live_statuses where source_key = :source_key;
delete from dbml_live_offsets where source_key = :source_key;

-- name: define_log
insert into dbml_live_logs (source_key, row_shape, read_number, recent_from, next_recent_from, near_until, far_until)
select {{ bigint(":source_key") }}, 'event', 0, 0, 0, 0, 0 {{ from_nothing }}
where not exists (select 1 from dbml_live_logs where source_key = :source_key);
update dbml_live_logs set row_shape = :row_shape where source_key = :source_key;
{{ run("attach/registry#rewind") }}

-- name: rewind
update dbml_live_stretches set read_number = read_number + 1, stretches = '[]' where source_key = :source_key;
update dbml_live_logs
set read_number = read_number + 1, marked_ms = null,
    recent_from = {{ lowest }}, next_recent_from = {{ lowest }}, near_until = {{ lowest }}, far_until = {{ lowest }}
where source_key = :source_key;

-- name: progress
select source_key, read_number, read_ms, recent_from, near_until, far_until
from dbml_live_logs
where source_key = :source_key;

-- name: open_places
{{ open_places(":source_key", ":recent_from") }};

-- name: is_behind
select count(*) from dbml_live_logs where source_key = :source_key and marked_ms is null;

-- name: totals
select
    (select count(*) from dbml_live_rows where source_key = :source_key) as row_count,
    (select count(*) from dbml_events where source_key = :source_key) as event_count
{{ from_nothing }};

-- name: unread
-- The rows in dbml_work_live_rows are about to be read again with other options.
{% set still_there %}
source_key = :source_key and position in (
    select known.position
    from dbml_work_live_rows r
    {{ lookup }} dbml_live_rows known on known.source_key = :source_key
        and known.row_key in (r.row_key{% for twin in range(2, 6) %}, r.row_key || '#{{ twin }}'{% endfor %})
        and known.digest = r.digest
)
{% endset %}
{% call queue_cases() %}select case_key from dbml_live_rows where {{ still_there }}{% endcall %}
{% for table in ["dbml_events", "dbml_rejections", "dbml_live_rows"] %}
delete from {{ table }} where {{ still_there }};
{% endfor %}

-- name: clear_warning
delete from dbml_job_health where job = 'attach/' || :name || '/warning';

-- name: detach
update dbml_attachments set is_followed = 0 where name = :name;
delete from dbml_job_health where job = 'attach/' || :name;
{{ run("attach/registry#clear_warning") }}

-- name: forget
{{ run("sources/sources#remove_events") }}
{{ run("sources/sources#remove") }}
{% for table in ["rows", "logs", "statuses", "offsets", "stretches"] %}
delete from dbml_live_{{ table }} where source_key = :source_key;
{% endfor %}
delete from dbml_attachments where name = :name;

-- name: lists
select content_hash, options from dbml_sources where source_key = :source_key;

-- name: set_lists
update dbml_sources set content_hash = :content_hash, options = :options where source_key = :source_key;
