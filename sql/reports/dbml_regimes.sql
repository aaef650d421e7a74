-- One row per process whose statistics start at a lasting change. factor is the usual length after it over that before.
select
    p.process,
    {{ utc_time("r.started_ms") }} as started_at,
    {{ local_time("r.started_ms") }} as started_local,
    r.factor,
    {{ seconds("r.usual_ms") }} as usual_seconds,
    r.set_by
from dbml_regime_starts r
join dbml_processes p on p.process_key = r.process_key
where r.started_ms is not null
