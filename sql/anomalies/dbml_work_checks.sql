-- One row per case that this tick judges, open or newly closed. The caller fills it.
-- until_ms is the tick's time or the case's end. Steps that ended by checked_ms have been judged already.
-- key: process_key, until_ms
select
    {{ bigint("case_key") }} as case_key, process_key, state, local_day, started_ms,
    started_ms as at_ms, started_ms as until_ms, {{ bigint("null") }} as checked_ms, net_ms
from dbml_case_facts
where 1 = 0
