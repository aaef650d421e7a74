-- One row: when the latest tick ran, whether to trust it, and the settings that a report should name.
{% from "health/_stale.sql" import is_stale %}
select
    {{ utc_time("tick.success_ms") }} as scored_at,
    {{ local_time("tick.success_ms") }} as scored_local,
    {{ is_stale() }} as is_stale,
    {{ utc_time("(select max(last_row_ms) from dbml_case_facts)") }} as last_row_at,
    coalesce(s.timezone, 'UTC') as timezone,
    s.interval_level,
    s.alert_probability,
    case
        when s.forecast_ms is null and exists (select 1 from dbml_schedules) then 1
        else coalesce((select is_stale from dbml_forecast where scheduled_at is not null {{ first_rows(1) }}), 0)
    end as is_forecast_stale,
    (select count(problem) from dbml_health) as problem_count,
    {{ utc_time("(select min(last_row_ms) from dbml_case_facts)") }} as first_case_at
from dbml_state s
left join dbml_job_health tick on tick.job = 'score'
