-- The starts and ends that calendars and dependencies are learned from.
{% from "schedules/_rules.sql" import finished_ms %}

-- name: starts
select started_ms from dbml_case_facts where process_key = :process_key and started_ms <= :now_ms
order by started_ms desc {{ first_rows(":run_count") }};

-- name: ends
select ended_ms, process_key from dbml_case_facts where ended_ms between :from_ms and :to_ms order by ended_ms, case_key;

-- name: endings
select c.started_ms, {{ finished_ms("c") }} as ended_ms
from dbml_case_facts c
where c.process_key = :process_key and c.started_ms between :since_ms and :now_ms and {{ finished_ms("c") }} <= :now_ms
order by c.started_ms desc, c.case_key desc {{ first_rows(":run_count") }};
