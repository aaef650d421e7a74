-- One row per case.
select
    p.process,
    k.case_id,
    c.state,
    {{ utc_time("c.started_ms") }} as started_at,
    {{ utc_time("c.ended_ms") }} as ended_at,
    {{ plain_date("c.local_day") }} as business_date,
    {{ seconds("c.ended_ms - c.started_ms") }} as gross_seconds,
    {{ seconds("c.restart_ms") }} as restart_seconds,
    {{ seconds("c.net_ms") }} as net_seconds,
    c.error_count,
    c.warning_count,
    c.excluded_reason,
    {{ local_time("c.started_ms") }} as started_local,
    {{ local_time("c.ended_ms") }} as ended_local,
    c.case_key
from dbml_judged_cases c
join dbml_case_keys k on k.case_key = c.case_key
join dbml_processes p on p.process_key = k.process_key
