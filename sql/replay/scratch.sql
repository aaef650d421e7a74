-- What a replay runs on its scratch database, beside the ticks.

-- name: queue_case
{% call queue_cases() %}select case_key from dbml_case_keys where case_key = :case_key{% endcall %}

-- name: warnings
-- One row per alert about a run or a step, the earliest first.
select
    i.kind, p.process, a.activity, {{ utc_time("i.scheduled_ms") }} as scheduled_at, k.case_id,
    {{ utc_time("m.raised_ms") }} as raised_at
from dbml_alert_items i
join dbml_alert_messages m on m.message_key = i.message_key
join dbml_processes p on p.process_key = i.process_key
left join dbml_activities a on a.activity_key = i.activity_key
left join dbml_case_keys k on k.case_key = i.case_key
order by m.raised_ms;

-- name: page_count
select count(*) from dbml_alert_messages where kind <> 'recovered';

-- name: deadlines
-- One row per deadline of a run or a step that fell within the replay.
{% set is_within = "deadline_at between " ~ utc_time(bigint(":from_ms")) ~ " and " ~ utc_time(bigint(":to_ms")) ~ " and outcome <> 'pending'" %}
select process, null as activity, scheduled_at, case_id, deadline_at, outcome from dbml_runs where {{ is_within }}
union all
select process, activity, scheduled_at, case_id, deadline_at, outcome from dbml_step_runs where {{ is_within }};
