-- One row per model and process in the pool: the factors by its latest cases.
{% from "calibration/_conformal.sql" import recent_factors %}
{% set points %}
select model_key, process_key, max(case_number) as last_case_number
from dbml_work_residual_pool
group by model_key, process_key
{% endset %}
{{ recent_factors(points) }}
