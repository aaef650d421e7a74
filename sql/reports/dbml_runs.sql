-- One row per scheduled run, past or coming, each judged alone. A run without a deadline is on time once it finishes.
{% from "schedules/_rules.sql" import case_of_run %}
with runs as (
    select r.*, {{ case_of_run("r", none) }} as case_key, (select present_ms from dbml_forecast_state) as present_ms
    from dbml_scheduled_runs r
)
select
    p.process,
    {{ plain_date(day_number(local_ms("coalesce(r.deadline_ms, r.scheduled_ms)"))) }} as business_date,
    {{ utc_time("r.scheduled_ms") }} as scheduled_at,
    k.case_id,
    {{ utc_time("c.ended_ms") }} as ended_at,
    {{ utc_time("r.deadline_ms") }} as deadline_at,
    case
        when c.state = 'finished' and c.ended_ms > r.deadline_ms then 'late'
        when c.state = 'finished' then 'on_time'
        when c.state = 'failed' or silent.state = 'abandoned' then 'failed'
        when c.case_key is null and coalesce(r.deadline_ms, r.until_ms) < r.present_ms then 'not_run'
        when r.deadline_ms < r.present_ms then 'late'
        else 'pending'
    end as outcome,
    case
        when c.state = 'finished' and c.ended_ms > r.deadline_ms then {{ seconds("c.ended_ms - r.deadline_ms") }}
        when c.state = 'finished' and r.deadline_ms is not null then 0
    end as late_seconds,
    {{ utc_time("c.started_ms") }} as started_at,
    r.is_inferred,
    {{ local_time("r.scheduled_ms") }} as scheduled_local,
    {{ local_time("c.started_ms") }} as started_local,
    {{ local_time("c.ended_ms") }} as ended_local,
    {{ local_time("r.deadline_ms") }} as deadline_local,
    c.case_key
from runs r
join dbml_processes p on p.process_key = r.process_key
left join dbml_case_facts c on c.case_key = r.case_key
left join dbml_case_keys k on k.case_key = c.case_key
left join dbml_silent_cases silent on silent.case_key = c.case_key
