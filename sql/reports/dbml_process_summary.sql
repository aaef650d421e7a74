-- One row per process, whether or not it has a run in the forecast. Its usual time is that of a typical day.
select
    p.process,
    {{ seconds("n.usual_ms") }} as usual_seconds,
    {{ utc_time("(select max(c.started_ms) from dbml_case_facts c where c.process_key = p.process_key)") }} as last_started_at,
    r.calendar,
    r.deadline,
    r.waits_for_file,
    {{ seconds("n.low_ms") }} as usual_low_seconds,
    {{ seconds("n.high_ms") }} as usual_high_seconds
from dbml_processes p
left join dbml_profiles n on n.process_key = p.process_key and n.activity_key = 0 and n.weekday = 0
left join dbml_schedule_rules r on r.process_key = p.process_key
-- One whose cases have all gone was never a process: a job that turned out to be a step, or a name since corrected.
where r.process_key is not null
    or exists (select 1 from dbml_case_facts c where c.process_key = p.process_key)
    or not exists (select 1 from dbml_case_keys k where k.process_key = p.process_key)
