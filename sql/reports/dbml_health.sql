-- One row per job, and one for each warning about the rows while it lasts. All is well if none has a problem.
{% from "health/_stale.sql" import is_overdue %}
with jobs as (
    select job, success_ms, error_ms, last_error, rows_behind, stale_after_ms from dbml_job_health
    -- A job that is claimed for the first time has nothing to report yet.
    where success_ms is not null or error_ms is not null or job = 'score'
    union all
    select 'score', null, null, null, null, null {{ from_nothing }}
    where not exists (select 1 from dbml_job_health where job = 'score')
    union all
    -- Received events normally reach the log within seconds.
    select 'lineage/waiting', since_ms, null, null, event_total, {{ minute_ms }}
    from (select min(received_ms) as since_ms, cast(sum(event_count) as integer) as event_total from dbml_lineage_inbox) inbox
    where since_ms + {{ minute_ms }} < {{ clock_ms }}
),
judged as (
    select
        h.*,
        case when h.error_ms >= coalesce(h.success_ms, h.error_ms) then 1 else 0 end as is_failing,
        case
            when h.job = 'score' and h.success_ms is null then 1
            -- Ticks can go on without these, as inside the database, and then nothing is read or sent.
            when h.success_ms < (select success_ms - stale_after_ms from dbml_job_health where job = 'score')
                and (h.job like 'attach/%' or (h.job = 'alerts' and exists (select 1 from dbml_alerts))) then 1
            else {{ is_overdue("h") }}
        end as is_stale
    from jobs h
)
{# PostgreSQL replaces a view only if its columns keep their lengths, which a union drops. #}
select
    cast(h.job as varchar(500)) as job,
    {{ utc_time("h.success_ms") }} as last_success_at,
    {{ utc_time("h.error_ms") }} as last_error_at,
    cast(h.last_error as varchar(4000)) as last_error,
    h.rows_behind,
    h.is_failing,
    h.is_stale,
    {{ local_time("h.success_ms") }} as last_success_local,
    {{ local_time("h.error_ms") }} as last_error_local,
    case
        when h.is_failing = 1 then coalesce(h.last_error, 'It has failed.')
        when h.is_stale = 1 and h.success_ms is null then 'It has never run. Start `dbml run`.'
        when h.is_stale = 1 then 'It has not run lately. Check on `dbml run`.'
    end as problem
from judged h
