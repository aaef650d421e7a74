-- One row per row of dbml_process_profiles and activity of the process's recent runs: what is usual for that step.
{% from "history/_profile.sql" import on_weekday %}
select
    p.process,
    a.activity,
    nullif(run.weekday, 0) as weekday,
    step.run_count,
    step.run_share,
    {{ seconds(on_weekday("usual_ms")) }} as usual_seconds,
    {{ seconds(on_weekday("low_ms")) }} as usual_low_seconds,
    {{ seconds(on_weekday("high_ms")) }} as usual_high_seconds,
    {{ seconds(on_weekday("usual_before_ms", 1)) }} as usual_start_seconds,
    step.usual_rows as usual_row_count
from dbml_profiles step
join dbml_profiles run on run.process_key = step.process_key and run.activity_key = 0
join dbml_processes p on p.process_key = step.process_key
join dbml_activities a on a.activity_key = step.activity_key
where step.activity_key > 0
