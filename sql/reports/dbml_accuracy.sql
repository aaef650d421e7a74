-- One row per process and model, over the live predictions of cases that have since finished.
-- The baseline is the mean of the last ten runs, less the time spent. A null model_id stands for statistics.
select
    p.process,
    nullif(e.model_key, 0) as model_id,
    count(*) as case_count,
    sum(e.prediction_count) as prediction_count,
    {{ seconds("sum(e.error_ms)") }} / sum(e.prediction_count) as mae_seconds,
    {{ seconds("sum(e.baseline_error_ms)") }} / sum(e.prediction_count) as baseline_mae_seconds,
    {{ real("sum(e.covered_count)") }} / sum(e.prediction_count) as coverage,
    {{ utc_time("max(e.ended_ms)") }} as last_ended_at
from dbml_case_errors e
join dbml_processes p on p.process_key = e.process_key
group by p.process, e.model_key
