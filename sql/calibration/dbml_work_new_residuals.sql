-- Up to ten evenly spread residuals per case and model, each weighted by the predictions that it stands for.
-- A residual of 1 is an outcome right on the top of the uncalibrated interval, and -1 one on its bottom.
with numbered as (
    select
        o.*,
        row_number() over (partition by model_key, case_key order by scored_ms, remaining_ms) as prediction_number,
        count(*) over (partition by model_key, case_key) as prediction_count
    from dbml_work_outcomes o
),
with_stride as (
    select numbered.*, {{ quotient("prediction_count + 9", 10) }} as stride from numbered
)
select
    model_key, process_key, case_key,
    {{ bigint(quotient("prediction_number - 1", "stride")) }} as sample_number,
    ended_ms,
    {{ real("actual_ms - remaining_ms") }} / case when actual_ms > remaining_ms then above_ms else below_ms end as residual,
    {{ real("stride") }} as weight
from with_stride
-- The phase varies by case, so that no stage of a run is always left out.
where {{ remainder("prediction_number + prediction_count", "stride") }} = 0
