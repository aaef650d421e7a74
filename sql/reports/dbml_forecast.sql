-- One row per run that is open or due within a day, as of the latest tick. Slack is the deadline minus the ETA.
{% from "forecast/_stale.sql" import forecast_ms, is_forecast_stale %}
{% set times = [("scheduled", "scheduled"), ("expected_start", "start"), ("eta", "eta"), ("eta_low", "low"), ("eta_high", "high"), ("deadline", "deadline")] %}
select
    p.process,
    {{ utc_time("f.scheduled_ms") }} as scheduled_at,
    k.case_id,
    f.state,
    {% for name, column in times[1:] %}
    {{ utc_time("f." ~ column ~ "_ms") }} as {{ name }}_at,
    {% endfor %}
    f.miss_probability,
    {{ seconds("f.deadline_ms - f.eta_ms") }} as slack_seconds,
    f.waiting_on,
    f.reason,
    coalesce(r.is_inferred, 0) as is_inferred,
    {{ utc_time(forecast_ms) }} as forecast_at,
    {% for name, column in times %}
    {{ local_time("f." ~ column ~ "_ms") }} as {{ name }}_local,
    {% endfor %}
    f.case_key,
    {{ is_forecast_stale() }} as is_stale,
    holder.process as waiting_on_process
from dbml_forecast_rows f
join dbml_processes p on p.process_key = f.process_key
left join dbml_case_keys k on k.case_key = f.case_key
left join dbml_run_forecasts root on root.run_number = f.root_number
left join dbml_processes holder on holder.process_key = root.process_key
left join dbml_scheduled_runs r on r.process_key = f.process_key and r.scheduled_ms = f.scheduled_ms
