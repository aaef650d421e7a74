-- One row per activity of each process to refit: what is usual for it, as trimmed geometric means.
-- key: activity_key
{% from "anomalies/_rules.sql" import least_runs, log_time, step_runs, trimmed_mean %}
with steps as {{ materialized }} (
    select
        run.process_key, s.activity_key, s.attempt_count - s.error_count as success_count,
        {{ log_time("s.past_net_ms") }} as log_net,
        {{ log_time("abs(s.past_before_ms)") }} as log_before,
        ln({{ real("abs(s.past_row_count) + 1") }}) as log_rows
    from dbml_work_norm_runs run
    {{ lookup }} dbml_step_facts s on s.case_key = run.case_key
    where run.recency <= {{ step_runs }} and s.past_net_ms is not null
)
select
    {{ bigint("activity_key") }} as activity_key,
    process_key,
    count(*) as run_count,
    exp({{ trimmed_mean("log_net") }}) - 1000 as usual_ms,
    exp({{ trimmed_mean("log_before") }}) - 1000 as usual_before_ms,
    case when count(log_rows) >= {{ least_runs }} then exp({{ trimmed_mean("log_rows") }}) - 1 end as usual_rows,
    case when avg({{ real("success_count") }}) > 1.2 then 1 else 0 end as is_repeated
from steps
group by activity_key, process_key
having count(*) >= {{ least_runs }}
