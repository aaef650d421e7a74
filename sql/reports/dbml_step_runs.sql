-- One row per run and step with a deadline, past or coming, judged as dbml_runs judges the whole run.
{% from "schedules/_rules.sql" import case_of_run, finish_of_step %}
{% from "reports/_days.sql" import local_day %}
{% set present_ms = "(select present_ms from dbml_state)" %}
with steps as (
    select
        d.process_key, d.scheduled_ms, d.activity_key, d.deadline_ms,
        {{ case_of_run("d", none) }} as case_key,
        {{ finish_of_step("d", "d.activity_key") }} as ended_ms
    from dbml_step_deadlines d
    join dbml_scheduled_runs r on r.process_key = d.process_key and r.scheduled_ms = d.scheduled_ms
)
select
    p.process,
    a.activity,
    {{ plain_date(local_day("s.deadline_ms")) }} as business_date,
    {{ utc_time("s.scheduled_ms") }} as scheduled_at,
    k.case_id,
    {{ utc_time("s.ended_ms") }} as ended_at,
    {{ utc_time("s.deadline_ms") }} as deadline_at,
    case
        when s.ended_ms > s.deadline_ms then 'late'
        when s.ended_ms is not null then 'on_time'
        when c.state = 'failed' or silent.state = 'abandoned' or (c.state = 'finished' and tried.error_count > 0) then 'failed'
        when c.state = 'finished' or (c.case_key is null and s.deadline_ms < {{ present_ms }}) then 'not_run'
        when s.deadline_ms < {{ present_ms }} then 'late'
        else 'pending'
    end as outcome,
    case when s.ended_ms > s.deadline_ms then {{ seconds("s.ended_ms - s.deadline_ms") }} when s.ended_ms is not null then 0 end
        as late_seconds,
    {{ local_time("s.scheduled_ms") }} as scheduled_local,
    {{ local_time("s.ended_ms") }} as ended_local,
    {{ local_time("s.deadline_ms") }} as deadline_local,
    s.case_key
from steps s
join dbml_processes p on p.process_key = s.process_key
join dbml_activities a on a.activity_key = s.activity_key
left join dbml_case_facts c on c.case_key = s.case_key
left join dbml_case_keys k on k.case_key = s.case_key
left join dbml_step_facts tried on tried.case_key = s.case_key and tried.activity_key = s.activity_key
left join dbml_silent_cases silent on silent.case_key = s.case_key
