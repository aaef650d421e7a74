-- The settings that live in the database, and the tables that are filled from them.

-- name: read
select timezone, interval_level, alert_probability from dbml_state;

-- name: end_activities
select process, activity from dbml_end_activities;

-- name: set_timezone
update dbml_state set timezone = :timezone;
delete from dbml_utc_offsets;

-- name: timed_sources
select s.source_key, s.name, s.kind, coalesce(a.definition, s.options) as options
from dbml_sources s
left join dbml_attachments a on a.source_key = s.source_key
where s.kind not in ('schedules', 'deadlines', 'dependencies', 'holidays', 'entities')
order by s.source_key;

-- name: replan_runs
-- These schedules follow the database's zone.
delete from dbml_scheduled_runs
where exists (
    select 1 from dbml_schedule_rules r
    where r.process_key = dbml_scheduled_runs.process_key and r.timezone is null
        and dbml_scheduled_runs.scheduled_ms > r.planned_from_ms
);
update dbml_schedule_rules set planned_from_ms = null, planned_until_ms = null where timezone is null;
insert into dbml_process_queue (consumer, process_key, from_ms) select distinct 'runs', process_key, 0 from dbml_deadlines;

-- name: add_offset
insert into dbml_utc_offsets (until_ms, offset_ms) values (:until_ms, :offset_ms);

-- name: set_interval_level
update dbml_state set interval_level = :interval_level;
delete from dbml_t_quantiles;
insert into dbml_process_queue (consumer, process_key) select 'statistics', process_key from dbml_processes;

-- name: set_alert_probability
update dbml_state set alert_probability = :alert_probability;

-- name: add_t_quantile
insert into dbml_t_quantiles (up_to_degrees, quantile) values (:up_to_degrees, :quantile);

-- name: clear_end_activities
delete from dbml_end_activities;

-- name: add_end_activity
insert into dbml_end_activities (process, activity) values (:process, :activity);
