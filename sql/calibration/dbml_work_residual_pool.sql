-- The residuals that calibration may draw on, with their cases numbered in the order that they finished.
-- The caller fills it through the `pool` macro.
-- key: model_key, process_key, case_number
select model_key, process_key, ended_ms, {{ bigint("0") }} as case_number, residual, weight
from dbml_residuals
where 1 = 0
