-- One row per new or changed row of an attached log: what it says, and whether it replaces what it said before.
-- key: position
{% set iso_text = {
    "sqlite": "strftime('%Y-%m-%dT%H:%M:%fZ', first_start_ms / 1000.0, 'unixepoch')",
    "postgresql": "to_char(" ~ plain_time("first_start_ms") ~ ", 'YYYY-MM-DD\"T\"HH24:MI:SS.MS\"Z\"')",
    "oracle": "to_char(" ~ utc_time("first_start_ms") ~ ", 'YYYY-MM-DD\"T\"HH24:MI:SS.FF3\"Z\"')",
}[dialect] %}
{% from "attach/_limits.sql" import jitter_ms %}
{# A time that we would have read an hour ago, had it been the first pass, and that has just come round again. #}
{% macro has_just_repeated(time) -%}
({{ time }}_ms < read_ms - {{ jitter_ms }}
    and {{ time }}_ms + {{ time }}_repeat_ms between read_ms - {{ jitter_ms }} and now_ms + {{ minute_ms }})
{%- endmacro %}
with judged as {{ materialized }} (
    select
        n.*,
        case
            when n.row_shape = 'event' or n.fault <> 'waiting' then 0
            when n.meaning in ('start', 'skipped') or (n.meaning in ('empty', 'progress') and n.end_ms is null) then 1
            else 0
        end as is_open,
        {% for column in ["case_key", "meaning", "logged_start_ms", "logged_end_ms", "start_ms", "end_ms"] %}
        was.{{ column }} as old_{{ column }},
        {% endfor %}
        k.case_id as old_case_id,
        case
            when p.process = n.process and (k.case_id = n.case_id or n.row_shape = 'case')
                and (a.activity = n.activity or n.activity is null) then 0
            else 1
        end as is_renamed
    from dbml_work_live_news n
    left join dbml_live_rows was on was.source_key = n.source_key and was.position = n.known_position
    left join dbml_case_keys k on k.case_key = was.case_key
    left join dbml_processes p on p.process_key = k.process_key
    left join dbml_activities a on a.activity_key = was.activity_key
),
with_pass as (
    select
        judged.*,
        case
            when start_ms = old_logged_start_ms then old_start_ms
            when start_ms + start_repeat_ms > coalesce(end_ms + end_repeat_ms, now_ms + {{ minute_ms }}) then start_ms
            when {{ has_just_repeated("start") }} then start_ms + start_repeat_ms
            else ordered_start_ms
        end as passed_start_ms
    from judged
    -- With no key, a table that logs an attempt's start and its end apart has two rows that look like one.
    where not (substr(digest, 1, 1) = 'n' and is_open = 1 and old_end_ms is not null)
),
-- A change corrects a row, unless the row now tells of something else: a retry in place, or a key used again.
with_verdict as (
    select
        with_pass.*,
        case
            when known_position is null then 0
            when old_case_key is null then 1
            when fault is not null then 0
            when coalesce(start_ms, end_ms) = coalesce(old_logged_start_ms, old_logged_end_ms) then 1
            when is_renamed = 1 then 0
            when row_shape = 'event' then case when meaning = old_meaning then 1 else 0 end
            when coalesce(passed_start_ms, end_ms) >= old_end_ms then 0
            else 1
        end as is_correction
    from with_pass
),
-- While an attempt runs, its earliest start stands.
with_start as (
    select
        with_verdict.*,
        case
            when is_correction = 1 and row_shape <> 'event' and old_end_ms is null and old_meaning <> 'skipped'
                and old_start_ms < coalesce(passed_start_ms, end_ms) then old_start_ms
            else passed_start_ms
        end as first_start_ms
    from with_verdict
)
select
    source_key, twin_key as row_key, digest, row_shape, known_position, old_case_key, is_correction, fault, is_open, rejected_ms,
    case when is_correction = 1 then known_position else
        coalesce((select max(m.position) from dbml_live_rows m where m.source_key = (select source_key from dbml_work_live_read)), 0)
        + row_number() over (order by row_order, coalesce(start_ms, end_ms), twin_key)
    end as position,
    case when is_open = 1 then row_order end as open_order,
    process,
    -- A row that is a whole case is named by its start, as `load` names it.
    case
        when row_shape <> 'case' or fault is not null then case_id
        when is_correction = 1 and is_renamed = 0 and first_start_ms = old_start_ms then old_case_id
        else replace({{ iso_text }}, '.000Z', 'Z')
            || case when activity <> process then ' ' || substr(activity, 1, 400) else '' end
            || case when run_number > 1 then ' #' || {{ text("run_number") }} else '' end
    end as case_id,
    activity,
    meaning, row_count, fingerprint, attributes, raw_text, mapped_text,
    start_ms as logged_start_ms,
    end_ms as logged_end_ms,
    first_start_ms as start_ms,
    case
        when end_ms = old_logged_end_ms and old_end_ms >= first_start_ms then old_end_ms
        when end_ms < passed_start_ms or {{ has_just_repeated("end") }} then end_ms + end_repeat_ms
        else ordered_end_ms
    end as end_ms
from with_start
