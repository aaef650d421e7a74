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
select s.*, {{ utc_time("f.deadline_ms") }} as deadline_at, f.miss_probability
from dbml_predictions s
left join dbml_run_forecasts f on f.case_key = s.case_key
order by
    case
        when s.state = 'blocked' then 0
        when f.miss_probability >= :threshold then 1
        when exists (select 1 from dbml_flags flag where flag.case_key = s.case_key) then 2
        else 3
    end,
    f.miss_probability desc nulls last, s.delay_seconds desc nulls last, s.process, s.case_id;

-- name: flags
select a.case_key, a.activity, a.kind, a.reason
from dbml_anomalies a
where a.case_key in (select case_key from dbml_latest_scores)
order by a.case_key, case when a.activity is null then 0 else 1 end, a.score desc nulls last, a.kind, a.activity;

-- name: runs
select * from dbml_forecast
where state not in ('running', 'blocked')
order by
    case
        when state in ('failed', 'abandoned', 'overdue', 'waiting_for_file') then 0
        when state = 'blocked_upstream' then 1
        when miss_probability >= :threshold then 2
        else 3
    end,
    coalesce(expected_start_at, scheduled_at), process;

-- name: is_forecast_stale
select max(is_stale) from dbml_forecast where scheduled_at is not null;

-- name: failing_jobs
select job, last_error from dbml_health where is_failing = 1 order by job;
