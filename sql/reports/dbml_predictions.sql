-- One row per case that was open at the latest tick.
{% from "predictions/_columns.sql" import prediction_columns %}
{% from "health/_stale.sql" import is_stale %}
select
    {{ prediction_columns() }},
    {{ is_stale() }} as is_stale
from dbml_latest_scores s
join dbml_case_keys k on k.case_key = s.case_key
join dbml_processes p on p.process_key = k.process_key
