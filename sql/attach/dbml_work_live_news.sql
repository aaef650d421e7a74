-- One row per row just read that is new or has changed.
{% set same_start = "process, activity, ordered_start_ms, fault" %}
{% set variant = "case when substr(digest, 1, 1) = 'k' then row_key else coalesce(" ~ text("fingerprint") ~ ", digest) end" %}
-- The ranges overlap, so a row may have been read twice.
with copies as (
    select r.*, row_number() over (partition by row_key, digest order by row_order) as copy_number
    from dbml_work_live_rows r
),
-- Different rows under one key are all kept, as twins.
twins as (
    select
        copies.*, p.source_key, p.row_shape, p.read_ms, p.now_ms,
        row_number() over (
            partition by row_key
            order by case when fault is null then coalesce(end_ms, {{ 2 ** 61 }}) else {{ 2 ** 62 }} end, digest
        ) as twin_number,
        min(row_order) over (partition by {{ same_start }}, end_ms, meaning, {{ variant }}) as first_order,
        case when substr(digest, 1, 1) = 'n' and end_ms is null then 1 else 0 end as is_bare_start
    from dbml_work_live_read p
    cross join copies
    where copy_number = 1
),
keyed as (
    select
        twins.*,
        case when twin_number = 1 then row_key else row_key || '#' || {{ text("twin_number") }} end as twin_key,
        -- Whole cases that start together are numbered as `load` numbers them: one with no end is the first one's start.
        case when is_bare_start = 1 then 1 else dense_rank() over (
            partition by {{ same_start }}, is_bare_start order by first_order, end_ms, meaning, {{ variant }}
        ) end as run_number
    from twins
),
-- Asked for the position alone, SQLite takes the index on the key. In a join, it would scan the source's rows.
found as (
    select
        keyed.*,
        (select m.position from dbml_live_rows m where m.source_key = keyed.source_key and m.row_key = keyed.twin_key)
            as known_position
    from keyed
)
select
    r.*,
    -- A row that is only being judged again keeps the time of its first rejection.
    case
        when r.is_screened = 1 then null
        when known.digest = r.digest || '?' then
            (select max(x.rejected_ms) from dbml_rejections x where x.source_key = r.source_key and x.position = r.known_position)
        else r.now_ms
    end as rejected_ms
from found r
left join dbml_live_rows known on known.source_key = r.source_key and known.position = r.known_position
-- A digest ends in ? where SQL could not read the row. Python's reading replaces that one, and never the other way round.
where known.digest is null or r.digest not in (known.digest, known.digest || '?')
