-- One row per process and moment that a profile is wanted for. The macro request_profiles fills it.
-- Moments with the same as_of_ms share a profile. It is null before the process's first finish.
-- key: process_key, at_ms
select process_key, started_ms as at_ms, past_ended_ms as as_of_ms
from dbml_case_facts
where 1 = 0
