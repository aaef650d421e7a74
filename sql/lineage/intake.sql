-- The one source that holds every received event, and its rows in dbml_health.
{# Asked just after the inbox was emptied, so a failure to empty it is over too. #}
{% set old_warning %}
(job = 'lineage/rejected' and error_ms < {{ bigint(":now_ms") }} - {{ day_ms }}) or (job = 'lineage' and error_ms >= coalesce(success_ms, 0))
{% endset %}

-- name: source
insert into dbml_sources (source_key, name, kind, loaded_ms, row_count)
select (select coalesce(max(source_key), 0) + 1 from dbml_sources), {{ text(":name") }}, 'received', {{ bigint(":now_ms") }}, 0
{{ from_nothing }}
where not exists (select 1 from dbml_sources where kind = 'received');

select source_key, row_count from dbml_sources where kind = 'received';

-- name: rejected
select reason from dbml_rejections where source_key = :source_key and position >= :first_position order by position;

-- name: success
delete from dbml_job_health where job = 'lineage';
insert into dbml_job_health (job, success_ms, rows_behind) values ('lineage', :now_ms, :rows_behind);

-- name: failure
{{ run("health/jobs#failure") }}
update dbml_job_health set rows_behind = :rows_behind where job = :job;

-- name: is_warning_over
select 1 from dbml_job_health where {{ old_warning }};

-- name: clear_warning
delete from dbml_job_health where {{ old_warning }};
