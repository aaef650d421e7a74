-- The states that have been announced, and are not yet over.
{% from "schedules/_rules.sql" import case_of_run %}

-- name: all
select * from dbml_alert_states order by raised_ms, topic;

-- name: times
select forecast_ms, alerted_ms from dbml_state;

-- name: looked
update dbml_state set alerted_ms = forecast_ms;

-- name: open
insert into dbml_alert_states (topic, kind, subject, cause, process_key, scheduled_ms, case_key, raised_ms)
values (:topic, :kind, :subject, :cause, :process_key, :scheduled_ms, :case_key, :now_ms);

-- name: set_clear
update dbml_alert_states set clear_since_ms = :since_ms where topic = :topic;

-- name: close
delete from dbml_alert_states where topic = :topic;

-- name: outcome
-- What has become of the run or case that a state was about.
with run as (
    select
        r.deadline_ms,
        coalesce({{ case_of_run("r", ":now_ms") }}, state.case_key) as case_key,
        state.process_key, state.scheduled_ms, state.raised_ms
    from dbml_alert_states state
    left join dbml_scheduled_runs r on r.process_key = state.process_key and r.scheduled_ms = state.scheduled_ms
    where state.topic = :topic
)
select
    run.deadline_ms,
    case when c.state = 'finished' and c.ended_ms <= :now_ms then c.ended_ms end as ended_ms,
    (
        select count(*) from dbml_case_runs later
        where later.process_key = run.process_key and later.scheduled_ms >= run.scheduled_ms and later.started_ms <= :now_ms
    ) as has_started,
    (
        select count(*) from dbml_scheduled_runs coming where coming.process_key = run.process_key and coming.until_ms > :now_ms
    ) as is_scheduled,
    (select count(*) from dbml_latest_scores s where s.case_key = run.case_key) + (
        select count(*) from dbml_run_forecasts f where f.process_key = run.process_key and f.scheduled_ms = run.scheduled_ms
    ) as is_forecast,
    (
        select count(*) from dbml_clean_events e
        where e.case_key = run.case_key and e.event_type = 'complete' and e.occurred_ms <= :now_ms and e.occurred_ms > (
            select max(failed.occurred_ms) from dbml_clean_events failed
            where failed.case_key = run.case_key and failed.event_type = 'error' and failed.occurred_ms <= :now_ms
        )
    ) as has_progressed
from run
left join dbml_case_facts c on c.case_key = run.case_key;
