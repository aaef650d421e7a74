-- The alerts that are not yet over, which are those with a topic.
{% from "schedules/_rules.sql" import case_of_run, finish_of_step %}

-- name: all
-- The comparison lets SQLite use the index. Risks are closed by their own scoring.
select * from dbml_alert_items
where topic > ' ' and kind not in ('incident_risk', 'failure_risk')
order by message_key, item_number;

-- name: times
select forecast_ms, alerted_ms from dbml_state;

-- name: looked
update dbml_state set alerted_ms = forecast_ms;

-- name: set_clear
update dbml_alert_items set clear_since_ms = :since_ms where topic = :topic;

-- name: close
delete from dbml_alert_items where topic = :topic and message_key = 0;
update dbml_alert_items set topic = null, clear_since_ms = null where topic = :topic;

-- name: outcome
-- What has become of the run, case or step that a state was about.
with run as (
    select
        coalesce(step.deadline_ms, r.deadline_ms) as deadline_ms,
        coalesce({{ case_of_run("r", ":now_ms") }}, state.case_key) as case_key,
        state.process_key, state.scheduled_ms, state.activity_key,
        {{ finish_of_step("state", "state.activity_key") }} as step_ended_ms
    from dbml_alert_items state
    left join dbml_scheduled_runs r on r.process_key = state.process_key and r.scheduled_ms = state.scheduled_ms
    left join dbml_step_deadlines step
        on step.process_key = state.process_key and step.scheduled_ms = state.scheduled_ms and step.activity_key = state.activity_key
    where state.topic = :topic
)
select
    run.deadline_ms,
    case
        when run.step_ended_ms <= :now_ms then run.step_ended_ms
        when run.activity_key is null and c.state = 'finished' and c.ended_ms <= :now_ms then c.ended_ms
    end as ended_ms,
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
