-- Each job's latest success and error. Whichever was recorded last has the later time, also in ticks as of the past.

-- name: add
insert into dbml_job_health (job)
select {{ text(":job") }} {{ from_nothing }} where not exists (select 1 from dbml_job_health where job = :job);

-- name: success
{{ run("health/jobs#add") }}
update dbml_job_health
set success_ms = :now_ms, stale_after_ms = :stale_after_ms, rows_behind = :rows_behind,
    error_ms = case when error_ms >= :now_ms then :now_ms - 1 else error_ms end
where job = :job;

-- name: failure
{{ run("health/jobs#add") }}
update dbml_job_health
set error_ms = case when success_ms > :now_ms then success_ms else :now_ms end, last_error = :message
where job = :job;

-- name: last_success
select success_ms from dbml_job_health where job = :job;

-- name: future_rows
-- A wrong clock or time zone shows as rows that have not happened yet. Ticks ignore them until they have.
delete from dbml_job_health where job = 'future_rows';

insert into dbml_job_health (job, error_ms, last_error, rows_behind)
select
    'future_rows', {{ bigint(":now_ms") }},
    {{ text("row_total") }} || ' rows are dated in the future. Check the clock and time zone of their source.', row_total
from (
    select count(*) as row_total
    from dbml_case_facts c
    {{ lookup }} dbml_clean_events e on e.case_key = c.case_key and e.occurred_ms > :now_ms + {{ minute_ms }}
    where c.last_row_ms > :now_ms + {{ minute_ms }}
) future
where row_total > 0;
