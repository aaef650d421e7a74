-- The chain log of Di Nepi's thesis (Politecnico di Torino, 2021), and the example to copy for a log of your own.
-- A preset is a select whose columns are named after dbml's fields.
-- tables: chain_log
-- indexes: dt_mod, catena_id
{# A table that was filled from a file may hold empty text for null. #}
{% macro is_empty(column) %}nullif(trim({{ column }}), '') is null{% endmacro %}
{% set of_this_run = "chain_log other where other.catena_id = r.catena_id" %}
{% set without_job = is_empty("other.cd_parent_job_id") %}
{% set previous_moment = "(select max(dt_mod) from chain_log p where p.catena_id = r.catena_id and p.dt_mod < r.dt_mod)" %}
{% set twins = "(select count(*) from " ~ of_this_run ~ " and other.dt_mod = r.dt_mod and " ~ without_job ~ ")" %}

-- name: events
select
    r.cd_job_catena_id as process,
    r.catena_id as case_id,
    r.cd_parent_job_id as activity,
    r.dt_mod as occurred_at,
    case
        -- ERR and WAR are spellings that dbml knows. An ERR with no job is fatal, and stops every step.
        when not {{ is_empty("r.cd_parent_job_id") }} then coalesce(nullif(trim(r.ds_status), ''), 'complete')
        when trim(r.ds_status) <> 'WAR' and not {{ is_empty("r.ds_status") }} then r.ds_status
        -- Any other row with no job opens the run, restarts it after a fatal error, or ends it.
        when {{ previous_moment }} is null then case
            -- A run that takes no time has its first and last rows at one moment.
            when {{ twins }} > 1 and not exists (select 1 from {{ of_this_run }} and other.dt_mod > r.dt_mod) then 'case_end'
            else 'start'
        end
        when exists (
            select 1 from {{ of_this_run }} and other.dt_mod = {{ previous_moment }}
                and {{ without_job }} and other.ds_status = 'ERR'
        ) then 'start'
        else 'case_end'
    end as event_type,
    coalesce(r.nm_rows, 0) as row_count,
    case when r.catena_id < 0 then 'negative id' end as reject_reason,
    -- Such twins may prove to be copies of a first row. A key lets the next read correct them; the rest need none.
    case when {{ is_empty("r.cd_parent_job_id") }} and {{ is_empty("r.ds_status") }} then
        case when {{ previous_moment }} is null and {{ twins }} > 1 then r.catena_id end
    end as row_key,
    -- Any other column is kept as an attribute.
    r.cd_lob_name_id,
    r.source,
    r.destination
from chain_log r;
