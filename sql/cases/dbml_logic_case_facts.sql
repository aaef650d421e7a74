-- One row per changed case, in hindsight.
-- The past_ columns describe it as it stood when it first finished. They are the history that later
-- cases learn from, so reopening a case never changes what was known in the meantime. A case that lost a row has none.
{% from "events/_rules.sql" import changed_events, note_types, restart_before %}
with totals as (
    select
        changed.case_key,
        min(e.occurred_ms) as started_ms,
        max(e.occurred_ms) as last_row_ms,
        max(case when e.event_type not in {{ note_types }} then e.occurred_ms end) as last_moment_ms,
        max(case when e.event_type = 'error' then e.occurred_ms end) as last_error_ms,
        count(*) as event_count,
        count(case when e.event_type = 'error' then 1 end) as error_count,
        count(case when e.event_type = 'warning' then 1 end) as warning_count
    from {{ changed_events() }}
    -- Grouped by the outer table's key, SQLite needs no sort.
    group by changed.case_key
),
-- A rejected row is lost to its case until another source has it in a usable form.
with_losses as {{ materialized }} (
    select
        totals.*, k.process_key,
        (
            select count(*) from dbml_rejections r
            where r.process = p.process and r.case_id = coalesce(named.case_id, k.case_id) and not exists (
                select 1 from dbml_activities a
                {{ lookup }} dbml_events e on e.case_key = k.case_key and e.activity_key = a.activity_key
                where a.process_key = k.process_key and a.activity = r.activity and e.source_key <> r.source_key
                    and (e.occurred_ms = r.occurred_ms or (r.occurred_ms is null and e.source_key > r.source_key))
                    and e.event_type not in {{ note_types }} and (e.event_type <> 'start' or e.source_key > r.source_key)
                    and (
                        select count(*) from dbml_rejections twin
                        where twin.process = r.process and twin.case_id = r.case_id and twin.source_key = e.source_key
                    ) = 0
            )
        ) as lost_row_count
    from totals
    {{ lookup }} dbml_case_keys k on k.case_key = totals.case_key
    {{ lookup }} dbml_processes p on p.process_key = k.process_key
    left join dbml_case_keys named on named.case_key = k.first_key
),
with_ends as (
    select
        totals.*,
        closing.outcome,
        closing.closed_ms as ended_ms,
        (
            select min(c.closed_ms) from dbml_closings c
            where c.case_key = totals.case_key and c.outcome = 'finished' and c.closed_ms > totals.started_ms
                and totals.lost_row_count = 0
        ) as past_ended_ms
    from with_losses totals
    left join dbml_closings closing on closing.case_key = totals.case_key and closing.reopened_ms is null
),
with_restarts as {{ materialized }} (
    select
        c.*,
        {{ restart_before("c.case_key", "coalesce(c.ended_ms, c.last_row_ms)", "c.last_row_ms") }} as restart_ms,
        {{ restart_before("c.case_key", "c.past_ended_ms", "c.past_ended_ms") }} as past_restart_ms
    from with_ends c
)
select
    c.case_key,
    c.process_key,
    case
        when c.outcome is not null then c.outcome
        -- As `not exists`, PostgreSQL would read every attempt in the database.
        when c.last_error_ms = c.last_moment_ms
            and (select count(*) from dbml_attempts a where a.case_key = c.case_key and a.ended_ms is null) = 0
            then 'blocked'
        else 'running'
    end as state,
    c.started_ms,
    c.ended_ms,
    c.last_row_ms,
    {{ day_number(local_ms("c.started_ms")) }} as local_day,
    c.restart_ms,
    c.ended_ms - c.started_ms - c.restart_ms as net_ms,
    c.event_count,
    c.error_count,
    c.warning_count,
    c.past_ended_ms,
    c.past_ended_ms - c.started_ms - c.past_restart_ms as past_net_ms,
    c.lost_row_count
from with_restarts c
