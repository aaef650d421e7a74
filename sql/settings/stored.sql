-- The settings that live in the database, and the tables that are filled from them.

-- name: read
select timezone, interval_level from dbml_state;

-- name: end_activities
select process, activity from dbml_end_activities;

-- name: set_timezone
update dbml_state set timezone = :timezone;
delete from dbml_utc_offsets;

-- name: add_offset
insert into dbml_utc_offsets (until_ms, offset_ms) values (:until_ms, :offset_ms);

-- name: set_interval_level
update dbml_state set interval_level = :interval_level;
delete from dbml_t_quantiles;
insert into dbml_process_queue (consumer, process_key) select 'statistics', process_key from dbml_processes;

-- name: add_t_quantile
insert into dbml_t_quantiles (up_to_degrees, quantile) values (:up_to_degrees, :quantile);

-- name: clear_end_activities
delete from dbml_end_activities;

-- name: add_end_activity
insert into dbml_end_activities (process, activity) values (:process, :activity);
