-- One row per alert. Alerts with one root cause in one tick go out as one message, and share its id.
select
    m.message_id,
    i.kind,
    i.subject,
    {{ utc_time("m.raised_ms") }} as raised_at,
    {{ utc_time("m.delivered_ms") }} as delivered_at,
    i.cause,
    i.detail,
    p.process,
    k.case_id,
    m.attempt_count,
    m.last_error,
    {{ local_time("m.raised_ms") }} as raised_local,
    {{ local_time("m.delivered_ms") }} as delivered_local,
    i.case_key
from dbml_alert_items i
join dbml_alert_messages m on m.message_key = i.message_key
left join dbml_processes p on p.process_key = i.process_key
left join dbml_case_keys k on k.case_key = i.case_key
