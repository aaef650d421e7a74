-- The chain log of Di Nepi's thesis (Politecnico di Torino, 2021), and the example to copy for a log of your own.
-- A preset is a select whose columns are named after dbml's fields.
-- tables: chain_log
-- indexes: dt_mod, catena_id

{# A table that was filled from a file may hold empty text for null. #}
{% macro is_empty(column) %}nullif(trim({{ column }}), '') is null{% endmacro %}
{% set no_job = is_empty("o.cd_parent_job_id") %}
{% set is_fatal = no_job ~ " and o.ds_status = 'ERR'" %}

{# What a row with no job means depends on the rest of its run. With an index, a tick looks up only the runs that it reads.
   Without one, each look-up would scan the table, so windows do it in one pass. #}
{% if "catena_id" in indexed | default([]) %}
    {% set run = "from chain_log o where o.catena_id = r.catena_id" %}
    {% set previous_moment = "(select max(dt_mod) from chain_log p where p.catena_id = r.catena_id and p.dt_mod < r.dt_mod)" %}
    {% set is_first = previous_moment ~ " is null" %}
    {% set is_last = "not exists (select 1 " ~ run ~ " and o.dt_mod > r.dt_mod)" %}
    {% set twins = "(select count(*) " ~ run ~ " and o.dt_mod = r.dt_mod and " ~ no_job ~ ")" %}
    {% set follows_fatal = "exists (select 1 " ~ run ~ " and o.dt_mod = " ~ previous_moment ~ " and " ~ is_fatal ~ ")" %}
    {% set rows = "chain_log" %}
{% else %}
    {% set is_first, is_last = "r.dt_mod = r.first_at", "r.dt_mod = r.last_at" %}
    {% set twins, follows_fatal = "r.twin_count", "r.follows_fatal = 1" %}
    {% set rows %}(
        select
            o.*,
            min(dt_mod) over (partition by catena_id) as first_at,
            max(dt_mod) over (partition by catena_id) as last_at,
            count(case when {{ no_job }} then 1 end) over (partition by catena_id, moment) as twin_count,
            max(case when {{ is_fatal }} then 1 else 0 end)
                over (partition by catena_id order by moment range between 1 preceding and 1 preceding) as follows_fatal
        from (select c.*, dense_rank() over (partition by catena_id order by dt_mod) as moment from chain_log c) o
    ){% endset %}
{% endif %}

-- name: events
select
    r.cd_job_catena_id as process,
    r.catena_id as case_id,
    r.cd_parent_job_id as activity,
    r.dt_mod as occurred_at,
    case
        -- ERR and WAR are spellings that dbml knows. An ERR with no job is fatal, and stops every step.
        when not {{ is_empty("r.cd_parent_job_id") }} then coalesce(nullif(trim(r.ds_status), ''), 'complete')
        when nullif(trim(r.ds_status), '') <> 'WAR' then r.ds_status
        -- Any other row with no job opens the run, restarts it after a fatal error, or ends it.
        -- A run that takes no time has its first and last rows at one moment.
        when {{ is_first }} then case when {{ twins }} > 1 and {{ is_last }} then 'case_end' else 'start' end
        when {{ follows_fatal }} then 'start'
        else 'case_end'
    end as event_type,
    coalesce(r.nm_rows, 0) as row_count,
    case when r.catena_id < 0 then 'negative id' end as reject_reason,
    -- Such twins may prove to be copies of a first row. A key lets the next read correct them; the rest need none.
    case when {{ is_empty("r.cd_parent_job_id") }} and {{ is_empty("r.ds_status") }} then
        case when {{ is_first }} and {{ twins }} > 1 then r.catena_id end
    end as row_key,
    -- Any other column is kept as an attribute.
    r.cd_lob_name_id,
    r.source,
    r.destination
from {{ rows }} r;
