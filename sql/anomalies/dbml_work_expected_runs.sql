-- One row per run of a profile that this tick fitted: the logarithm of its time, and of what the runs before it foretold.
-- limits.sql fills it.
-- key: case_key
select
    process_key, {{ bigint("case_key") }} as case_key, {{ bigint("0") }} as recency, started_ms,
    {{ real("0") }} as log_net, {{ real("0") }} as log_expected
from dbml_case_facts
where 1 = 0
