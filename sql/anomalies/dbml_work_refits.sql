-- One row per process with newly finished runs, and whether its norms are due to be fitted again. The caller fills it.
select process_key, fitted_ms as at_ms, new_run_count, new_run_count as is_due
from dbml_run_norms
where 1 = 0
