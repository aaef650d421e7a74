-- One row per moment that a model scored, filled by the caller: corrections to estimate_ms, in units of scale_ms.
-- key: moment_key
select
    {{ bigint("0") }} as moment_key, {{ bigint("0") }} as model_key,
    {{ real("0") }} as point, {{ real("0") }} as low, {{ real("0") }} as high
from dbml_state
where 1 = 0
