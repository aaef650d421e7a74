-- One row per row just read that is new or has changed, with its times in UTC and its status understood.
{% from "attach/_limits.sql" import jitter_ms %}
{% macro zone_of(time, column) -%}
(
    select o.{{ column }} from dbml_live_offsets o
    where o.source_key = r.source_key and o.until_local_ms > r.{{ time }}_ms
    order by o.until_local_ms {{ first_rows(1) }}
)
{%- endmacro %}
-- The ranges overlap, so a row may have been read twice.
with copies as (
    select r.*, row_number() over (partition by row_key, digest order by row_order) as copy_number
    from dbml_work_live_rows r
),
-- Different rows under one key are all kept, as twins.
twins as (
    select
        copies.*, p.source_key, p.now_ms,
        row_number() over (partition by row_key order by coalesce(end_ms, {{ 2 ** 62 }}), digest) as twin_number,
        row_number() over (partition by process, activity, start_ms order by row_order, row_key, digest) as run_number,
        -- The wall clock steps back in the table's order once a year, and then the repeated hour is in its second pass.
        max(start_ms) over (
            partition by {{ quotient("start_ms", hour_ms) }} order by row_order, start_ms
            rows between unbounded preceding and current row
        ) - start_ms as step_back_ms
    from dbml_work_live_plan p
    cross join copies
    where copy_number = 1
),
keyed as (
    select twins.*, case when twin_number = 1 then row_key else row_key || '#' || {{ text("twin_number") }} end as twin_key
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
    r.source_key, r.now_ms, r.row_order, r.twin_key as row_key, r.digest, r.run_number,
    r.process, r.case_id, r.activity, r.row_count, r.reason, r.attributes, r.raw_text, r.mapped_text,
    r.known_position,
    case when r.step_back_ms > {{ jitter_ms }} then 1 else 0 end as has_stepped_back,
    {% for time in ["start", "end"] %}
    -- Databases write years such as 1900 and 9999 for "no time".
    case when r.{{ time }}_ms between -2177452800000 and 221845392000000 then
        r.{{ time }}_ms - case when r.{{ time }}_repeat_ms is null then coalesce({{ zone_of(time, "offset_ms") }}, 0) else 0 end
    end as {{ time }}_ms,
    case when r.{{ time }}_ms is null then 0 else coalesce(r.{{ time }}_repeat_ms, {{ zone_of(time, "repeat_ms") }}) end
        as {{ time }}_repeat_ms,
    {% endfor %}
    (
        select s.meaning from dbml_live_statuses s
        where s.source_key = r.source_key
            and s.spelling = replace(replace(lower(rtrim(coalesce(r.status, 'null'), '.')), ' ', '_'), '-', '_')
    ) as meaning
from found r
left join dbml_live_rows known on known.source_key = r.source_key and known.position = r.known_position
where known.digest is null or known.digest <> r.digest
