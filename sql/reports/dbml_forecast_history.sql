-- One row per run, or step with a deadline, and tick at which its forecast changed enough to matter. A row holds until the next.
{% set scheduled_ms = "case when f.case_key is null or f.run_key <> -f.case_key then f.run_key end" %}
select
    p.process,
    {{ utc_time(scheduled_ms) }} as scheduled_at,
    k.case_id,
    a.activity,
    {{ utc_time("f.forecast_ms") }} as forecast_at,
    f.state,
    {% for name, column in [("expected_start", "start"), ("eta", "eta"), ("eta_low", "low"), ("eta_high", "high"), ("deadline", "deadline")] %}
    {{ utc_time("f." ~ column ~ "_ms") }} as {{ name }}_at,
    {% endfor %}
    f.miss_probability,
    {{ local_time("f.forecast_ms") }} as forecast_local,
    {{ local_time("f.eta_ms") }} as eta_local,
    f.case_key
from dbml_past_forecasts f
join dbml_processes p on p.process_key = f.process_key
left join dbml_case_keys k on k.case_key = f.case_key
left join dbml_activities a on a.activity_key = f.activity_key
