-- One row per job, and one for rows from the future while there are any.
{% from "health/_stale.sql" import is_overdue %}
select
    h.job,
    {{ utc_time("h.success_ms") }} as last_success_at,
    {{ utc_time("h.error_ms") }} as last_error_at,
    h.last_error,
    h.rows_behind,
    case when h.error_ms >= coalesce(h.success_ms, h.error_ms) then 1 else 0 end as is_failing,
    {{ is_overdue("h") }} as is_stale,
    {{ local_time("h.success_ms") }} as last_success_local,
    {{ local_time("h.error_ms") }} as last_error_local
from dbml_job_health h
