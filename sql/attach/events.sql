-- The events of the rows in dbml_work_live_changes: one for an event row, and up to four for a step attempt.
-- Attributes and the row count ride on the end, because they were not known before it.
insert into dbml_events (
    source_key, position, case_key, activity_key, occurred_ms, event_type, row_count, fingerprint, attributes
)
with parts as (
    {% for part in ["start", "warning", "main", "closing"] %}
    {{ "union all" if not loop.first }} select {{ text("'" ~ part ~ "'") }} as part {{ from_nothing }}
    {% endfor %}
),
usable as (
    select
        c.*, known.case_key, coalesce(known.activity_key, 0) as activity_key,
        case when c.is_open = 1 and c.end_ms is null and c.meaning <> 'skipped' then 1 else 0 end as only_starts,
        case when c.meaning in ('error', 'cancelled', 'case_failed') then 1 else 0 end as has_failed,
        case
            when c.row_shape = 'event' or c.is_open = 1 then 0
            when c.row_shape = 'case' or c.meaning in ('case_end', 'case_failed') then 1
            else 0
        end as closes
    from dbml_work_live_changes c
    {{ lookup }} dbml_live_rows known on known.source_key = c.source_key and known.position = c.position
    where c.fault is null
)
select
    source_key, position, case_key,
    case when part = 'closing' then 0 else activity_key end,
    case when part = 'start' then start_ms else coalesce(end_ms, start_ms) end,
    case
        when part = 'closing' then case when has_failed = 1 then 'case_failed' else 'case_end' end
        when part <> 'main' then part
        when is_open = 1 or meaning = 'skipped' then 'progress'
        when meaning = 'cancelled' or (row_shape = 'event' and meaning <> 'empty') then meaning
        when has_failed = 1 then 'error'
        else 'complete'
    end,
    case when part = 'main' then row_count end,
    -- An attempt is known by its start, and an event row by its attributes, which SQL cannot hash as Python does.
    case
        when part <> 'main' then 0
        when row_shape <> 'event' and start_ms is not null then start_ms
        when attributes is not null then coalesce(fingerprint, position)
        else 0
    end,
    case when part = 'main' or only_starts = 1 then attributes end
from usable
cross join parts
where (part = 'start' and row_shape <> 'event' and start_ms is not null and meaning <> 'skipped')
    or (part = 'warning' and row_shape <> 'event' and meaning = 'warning')
    or (part = 'main' and only_starts = 0 and (closes = 0 or activity_key <> 0))
    or (part = 'closing' and closes = 1);
