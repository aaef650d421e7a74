-- One row per case that had finished by the end of training. The caller fills it.
-- key: case_key
select case_key, process_key, started_ms, past_ended_ms as ended_ms, past_net_ms as net_ms
from dbml_case_facts
where 1 = 0
