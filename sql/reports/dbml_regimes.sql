-- One row per process whose statistics start at a lasting change. factor is the usual length after it over that before.
select
    p.process,
    {{ utc_time("p.regime_started_ms") }} as started_at,
    {{ local_time("p.regime_started_ms") }} as started_local,
    p.regime_factor as factor,
    -- Until a tick has fitted the profile again, the runs since the change stand in for it.
    {{ seconds("coalesce(run.usual_ms, p.regime_usual_ms)") }} as usual_seconds,
    p.regime_set_by as set_by
from dbml_processes p
left join dbml_profiles run on run.process_key = p.process_key and run.activity_key = 0 and run.weekday = 0 and p.profiled_ms is not null
where p.regime_started_ms is not null
