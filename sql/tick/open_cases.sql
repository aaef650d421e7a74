-- Fills dbml_work_moments with the cases that are open at :now_ms. In a tick, moment_key is the case_key.

-- A repeated tick replaces itself. Later ones stay, because it may be this clock that is wrong.
delete from dbml_scores where scored_ms = :now_ms;
delete from dbml_silent_cases
where state = 'blocked' or (
    exists (select 1 from dbml_job_health where job = 'score' and success_ms > :now_ms)
    and not exists (select 1 from dbml_case_keys k where k.case_key = dbml_silent_cases.case_key and k.closed_as = 'abandoned')
);

{{ clear("dbml_work_requests") }}
insert into dbml_work_requests (moment_key, case_key, at_ms)
select c.case_key, c.case_key, {{ bigint(":now_ms") }}
from (
    select case_key, started_ms from dbml_case_facts where ended_ms is null
    union all
    select case_key, started_ms from dbml_case_facts where ended_ms > :now_ms
) c
where c.started_ms <= :now_ms and not exists (select 1 from dbml_silent_cases silent where silent.case_key = c.case_key);

{{ run("features/compute#moments") }}
{{ fill("dbml_work_abandoned") }}
delete from dbml_work_moments where case_key in (select case_key from dbml_work_abandoned);

-- The verdict stands until a new row revives the case. It is not kept if the log already holds such a row.
insert into dbml_silent_cases (case_key, state)
select c.case_key, 'abandoned'
from dbml_work_abandoned abandoned
{{ lookup }} dbml_case_facts c on c.case_key = abandoned.case_key
where c.last_row_ms = abandoned.last_row_ms;
