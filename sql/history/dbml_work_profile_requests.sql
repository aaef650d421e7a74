-- One row per process, moment and step that a profile is wanted for; null asks for every step. request_profiles fills it.
-- Moments with the same as_of_ms share a profile. It is null before the process's first finish.
-- key: process_key, at_ms, activity_key
select process_key, started_ms as at_ms, {{ bigint("null") }} as activity_key, past_ended_ms as as_of_ms
from dbml_case_facts
where 1 = 0
