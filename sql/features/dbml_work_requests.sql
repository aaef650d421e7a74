-- One row per moment that features are wanted for. The caller fills it, giving either at_ms or event_number.
-- key: case_key, event_number
select {{ bigint("0") }} as moment_key, case_key, {{ bigint("null") }} as at_ms, {{ bigint("null") }} as event_number
from dbml_case_facts
where 1 = 0
