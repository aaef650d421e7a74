-- What is attached, and how far each table has been read.
{% from "attach/_limits.sql" import lowest %}

-- name: listing
-- Python fills in what the definition holds.
select
    a.name, null as reads, null as source_url, a.is_followed,
    (select count(*) from dbml_rejections r where r.source_key = a.source_key) as rejected_count,
    {{ utc_time("h.success_ms") }} as last_read_at,
    case when h.error_ms >= coalesce(h.success_ms, h.error_ms) then h.last_error end as error
from dbml_attachments a
left join dbml_job_health h on h.job = 'attach/' || a.name
order by a.name;

-- name: definitions
select is_followed, definition, source_key from dbml_attachments order by name;

-- name: define
update dbml_sources set content_hash = null where source_key = :source_key;
insert into dbml_attachments (name, source_key, is_followed, definition, read_number)
select {{ text(":name") }}, {{ bigint(":source_key") }}, 1, '{}', 0 {{ from_nothing }}
where not exists (select 1 from dbml_attachments where name = :name);
update dbml_attachments set is_followed = 1, definition = :definition where name = :name;
{{ run("attach/registry#rewind") }}

-- name: rewind
update dbml_attachments
set read_number = read_number + 1, read_cursor = null, job_marked_ms = null,
    job_from = {{ lowest }}, job_next_from = {{ lowest }}, job_near_until = {{ lowest }}, job_far_until = {{ lowest }}
where source_key = :source_key;

-- name: progress
select a.read_number, a.read_ms, a.read_cursor, s.content_hash
from dbml_attachments a
join dbml_sources s on s.source_key = a.source_key
where a.source_key = :source_key;

-- name: claim_read
-- No row changes if another reader, or a new `attach`, has come between the read and this.
update dbml_attachments set read_number = read_number + 1 where source_key = :source_key and read_number = :read_number;

-- name: record_read
-- The in-database job carries on from where Python has got to.
update dbml_attachments
set read_cursor = :read_cursor, read_ms = :now_ms,
    job_from = coalesce({{ bigint(":job_from") }}, job_from),
    job_next_from = coalesce({{ bigint(":job_from") }}, job_next_from)
where source_key = :source_key;

-- name: measure_count
select count(*) from dbml_entity_rows where source_key = :source_key;

-- name: clear_rejections
delete from dbml_rejections where source_key = :source_key;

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
        and known.digest in (r.digest, r.digest || '?')
)
{% endset %}
{% call queue_cases() %}select case_key from dbml_live_rows where {{ still_there }}{% endcall %}
{{ run("sources/sources#queue_rejected") }}
{% for table in ["dbml_events", "dbml_rejections", "dbml_live_rows"] %}
delete from {{ table }} where {{ still_there }};
{% endfor %}

-- name: clear_warning
delete from dbml_job_health where job = 'attach/' || :name || '/warning';

-- name: detach
update dbml_attachments set is_followed = 0 where name = :name;
delete from dbml_job_health where job in ('attach/' || :name, 'attach/' || :name || '/warning', 'attach/' || :name || '/rejected');

-- name: forget
{{ run("sources/sources#remove_events") }}
{{ run("sources/sources#remove") }}
delete from dbml_live_rows where source_key = :source_key;
delete from dbml_attachments where name = :name;

-- name: lists
select content_hash, options from dbml_sources where source_key = :source_key;

-- name: copy_count
-- Of mapped steps, such as load[0].
select count(*) from dbml_activities where activity like '%]';

-- name: step_links
select process, activity, depends_on from dbml_step_dependencies where origin = 'preset';

-- name: copies
select p.process, a.activity
from dbml_activities a
join dbml_processes p on p.process_key = a.process_key
where a.activity like '%]';

-- name: set_lists
update dbml_sources set content_hash = :content_hash, options = :options where source_key = :source_key;
