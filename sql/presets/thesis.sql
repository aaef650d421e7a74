-- The chain log of Di Nepi's thesis (Politecnico di Torino, 2021), and the example to copy for a log of your own.
-- A preset is a select whose columns are named after dbml's fields.
-- tables: chain_log
-- indexes: dt_mod, catena_id

-- name: events
select
    r.cd_job_catena_id as process,
    r.catena_id as case_id,
    r.cd_parent_job_id as activity,
    r.dt_mod as occurred_at,
    -- A row with no job is a fatal error, or opens a run, or restarts it after a fatal error, or ends it.
    case
        when r.ds_status is not null then r.ds_status
        when r.cd_parent_job_id is not null then 'complete'
        when (
            select max(dt_mod) from chain_log earlier where earlier.catena_id = r.catena_id and earlier.dt_mod < r.dt_mod
        ) is null then 'start'
        when exists (
            select 1 from chain_log fatal
            where fatal.catena_id = r.catena_id and fatal.cd_parent_job_id is null and fatal.ds_status = 'ERR'
                and fatal.dt_mod = (
                    select max(dt_mod) from chain_log earlier
                    where earlier.catena_id = r.catena_id and earlier.dt_mod < r.dt_mod
                )
        ) then 'start'
        else 'case_end'
    end as event_type,
    coalesce(r.nm_rows, 0) as row_count,
    case when r.catena_id < 0 then 'negative id' end as reject_reason,
    -- Any other column is kept as an attribute.
    r.cd_lob_name_id,
    r.source,
    r.destination
from chain_log r;
