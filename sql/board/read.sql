-- What `dbml status` shows.
{% from "health/_stale.sql" import is_stale %}

-- name: summary
select
    (select success_ms from dbml_job_health where job = 'score') as scored_ms,
    {{ is_stale() }} as is_stale,
    (select min(last_row_ms) from dbml_case_facts) as first_case_ms,
    (select max(last_row_ms) from dbml_case_facts) as last_row_ms
{{ from_nothing }};

-- name: cases
select * from dbml_predictions
order by case state when 'blocked' then 0 else 1 end, delay_seconds desc nulls last, process, case_id;

-- name: failing_jobs
select job, last_error from dbml_health where is_failing = 1 order by job;
