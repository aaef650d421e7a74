-- One row per case that was open at the latest tick. The remaining time is net work; the ETA also counts waits for a restart.
{% from "predictions/_columns.sql" import prediction_columns %}
{% from "health/_stale.sql" import is_stale %}
select
    {{ prediction_columns("f") }},
    {{ is_stale() }} as is_stale,
    {{ seconds("s.usual_ms") }} as usual_seconds
from dbml_latest_scores s
join dbml_case_keys k on k.case_key = s.case_key
join dbml_processes p on p.process_key = k.process_key
{# A job inside the database scores between forecasts. A blocked case keeps its forecast meanwhile, until that is stale. #}
left join dbml_run_forecasts f on f.case_key = s.case_key and f.state = s.state and f.eta_ms >= s.scored_ms
    and s.scored_ms - (select forecast_ms from dbml_state) between 0 and case s.state when 'blocked' then {{ 15 * minute_ms }} else 0 end
