-- What `dbml doctor` looks at.

-- name: functions
select sqrt(4), ln(1), exp(0), power(2, 2) {{ from_nothing }};

-- name: clock
select {{ clock_ms }} {{ from_nothing }};

-- name: rights
-- These change nothing, but need the rights that a tick does.
update dbml_latest_scores set state = state where 1 = 0;
select count(*) from dbml_logic_clean_events where 1 = 0;
{{ clear("dbml_work_expired_cases") }}

-- name: log
select
    (select count(*) from dbml_case_facts) as case_count,
    (select count(*) from dbml_case_facts where ended_ms is not null) as ended_count,
    (select count(*) from dbml_entities) as entity_count,
    (select count(*) from dbml_rejections) as rejected_count
{{ from_nothing }};

-- name: jobs
select job, last_success_at, last_error, is_failing, is_stale from dbml_health
where last_success_at is not null or is_failing = 1
order by job;
