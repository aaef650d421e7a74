-- One row per flag. activity is null where the flag is about the whole case.
select
    p.process,
    k.case_id,
    a.activity,
    f.kind,
    f.score,
    {{ utc_time("f.flagged_ms") }} as flagged_at,
    f.reason,
    {{ local_time("f.flagged_ms") }} as flagged_local,
    f.case_key,
    {{ utc_time("f.occurred_ms") }} as occurred_at,
    {{ local_time("f.occurred_ms") }} as occurred_local,
    coalesce(silent.state, c.state) as case_state
from dbml_flags f
join dbml_case_facts c on c.case_key = f.case_key
join dbml_case_keys k on k.case_key = f.case_key
join dbml_processes p on p.process_key = k.process_key
left join dbml_activities a on a.activity_key = f.activity_key
left join dbml_silent_cases silent on silent.case_key = f.case_key
