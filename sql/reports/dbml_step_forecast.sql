-- One row per step yet to end in an open run, and per step with a deadline in any other run of dbml_forecast.
{% from "forecast/_stale.sql" import forecast_ms, is_forecast_stale %}
{% set times = [("expected_start", "start"), ("eta", "eta"), ("eta_low", "low"), ("eta_high", "high"), ("deadline", "deadline")] %}
select
    p.process,
    k.case_id,
    a.activity,
    s.state,
    {% for name, column in times[:4] %}
    {{ utc_time("s." ~ column ~ "_ms") }} as {{ name }}_at,
    {% endfor %}
    s.run_probability,
    s.is_critical,
    {{ utc_time("s.deadline_ms") }} as deadline_at,
    s.miss_probability,
    parent.activity as waiting_on,
    {{ utc_time("run.scheduled_ms") }} as scheduled_at,
    {{ utc_time(forecast_ms) }} as forecast_at,
    {% for name, column in times %}
    {{ local_time("s." ~ column ~ "_ms") }} as {{ name }}_local,
    {% endfor %}
    s.run_number,
    run.case_key,
    {{ is_forecast_stale() }} as is_stale
from dbml_latest_steps s
join dbml_run_forecasts run on run.run_number = s.run_number
join dbml_processes p on p.process_key = run.process_key
join dbml_activities a on a.activity_key = s.activity_key
left join dbml_case_keys k on k.case_key = run.case_key
left join dbml_activities parent on parent.activity_key = s.parent_key
