-- One row per process and ISO weekday, and one with a null weekday for a typical day: what was usual at the latest tick.
-- Nine in ten recent runs lie from usual_low to usual_high.
{% from "anomalies/_rules.sql" import least_run_gap_ms %}
{% from "history/_profile.sql" import from_log, log_time %}
{% set slow_ms = greatest(from_log(log_time("run.usual_ms") ~ " + run.slow_limit"), "run.usual_ms + " ~ least_run_gap_ms) %}
{% set fast_ms = least(from_log(log_time("run.usual_ms") ~ " - run.fast_limit"), greatest(0, "run.usual_ms - " ~ least_run_gap_ms)) %}
select
    p.process,
    nullif(run.weekday, 0) as weekday,
    run.run_count,
    {{ seconds("run.usual_ms") }} as usual_seconds,
    {{ seconds("run.low_ms") }} as usual_low_seconds,
    {{ seconds("run.high_ms") }} as usual_high_seconds,
    case when run.slow_limit is not null then {{ seconds(slow_ms) }} end as slow_seconds,
    case when run.fast_limit is not null then {{ seconds(fast_ms) }} end as fast_seconds
from dbml_profiles run
join dbml_processes p on p.process_key = run.process_key
where run.activity_key = 0
