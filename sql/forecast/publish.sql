-- Replaces the forecast.

-- name: is_overtaken
-- A slow tick must not put its forecast over that of a later one.
select 1 from dbml_state state
where state.forecast_ms > :now_ms and exists (select 1 from dbml_job_health where job = 'score' and success_ms = state.forecast_ms);

-- name: begin
delete from dbml_run_forecasts;
delete from dbml_latest_steps;
update dbml_state set forecast_ms = :now_ms, is_live = :is_live;

-- name: file_arrived
update dbml_scheduled_runs set file_arrived_ms = :at_ms where process_key = :process_key and scheduled_ms = :scheduled_ms;
