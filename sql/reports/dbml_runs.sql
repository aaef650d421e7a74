-- One row per scheduled run, past or coming, each judged alone. A run without a deadline is on time once it finishes.
-- A process with no calendar has rows only where it has a deadline.
{% from "schedules/_rules.sql" import case_of_run %}
{% from "reports/_days.sql" import local_day %}
{% set present_ms = "(select present_ms from dbml_state)" %}
with contested as (
    select process_key, scheduled_ms from dbml_case_runs group by process_key, scheduled_ms having count(*) > 1
)
select
    p.process,
    {{ plain_date(local_day("coalesce(r.deadline_ms, r.scheduled_ms)")) }} as business_date,
    {{ utc_time("r.scheduled_ms") }} as scheduled_at,
    k.case_id,
    {{ utc_time("c.ended_ms") }} as ended_at,
    {{ utc_time("r.deadline_ms") }} as deadline_at,
    case
        when c.state = 'finished' and c.ended_ms > r.deadline_ms then 'late'
        when c.state = 'finished' then 'on_time'
        when c.state = 'failed' or silent.state = 'abandoned' then 'failed'
        when c.case_key is null and coalesce(r.deadline_ms, r.until_ms) < {{ present_ms }} then 'not_run'
        when r.deadline_ms < {{ present_ms }} then 'late'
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
from dbml_scheduled_runs r
join dbml_processes p on p.process_key = r.process_key
{# Nearly every run has one case, so the choice is made only where there are several. #}
left join contested on contested.process_key = r.process_key and contested.scheduled_ms = r.scheduled_ms
left join dbml_case_runs sole
    on sole.process_key = r.process_key and sole.scheduled_ms = r.scheduled_ms and contested.process_key is null
left join dbml_case_facts c
    on c.case_key = case when contested.process_key is null then sole.case_key else {{ case_of_run("r", none) }} end
left join dbml_case_keys k on k.case_key = c.case_key
left join dbml_silent_cases silent on silent.case_key = c.case_key
where r.trigger_kind is null or r.deadline_ms is not null
