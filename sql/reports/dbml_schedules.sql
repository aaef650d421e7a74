-- One row per process with a schedule. origin is given, preset or inferred.
select
    p.process,
    r.calendar,
    coalesce(own.deadline, r.deadline) as deadline,
    coalesce(r.timezone, (select timezone from dbml_state)) as timezone,
    r.waits_for_file,
    case r.origin when 'inferred' then 1 else 0 end as is_inferred,
    r.origin,
    {{ utc_time("r.effective_ms") }} as changed_at
from dbml_schedule_rules r
join dbml_processes p on p.process_key = r.process_key
left join dbml_deadlines own on own.process_key = r.process_key and own.activity_key = 0
