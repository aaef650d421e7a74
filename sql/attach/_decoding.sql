{# The in-database job's twin of dbml/sources/events.py. It reads the plain spellings, and leaves any other row to Python.
   tests/sources/live/test_parity.py ties the two. #}
{% import "attach/_" ~ dialect ~ ".sql" as native %}
{% from "attach/_cells.sql" import cell, digest, field, repeat_ms, row_key, time_ms %}
{% from "attach/_limits.sql" import jitter_ms %}

{# A search by halves among the spans of the log's wall clock. #}
{% macro zone_of(spans, ms, part) -%}
{% set half = (spans | length) // 2 -%}
{% if spans | map(attribute=part) | unique | list | length == 1 %}{{ spans[0][part] }}{% else -%}
case when {{ ms }} < {{ spans[half - 1].until_ms }} then {{ zone_of(spans[:half], ms, part) }} else {{ zone_of(spans[half:], ms, part) }} end
{%- endif %}
{%- endmacro %}

{% macro has_value(log, name) %}lower({{ field(log, name) }}) not in ({{ log.null_words }}){% endmacro %}

{% macro meaning_of(text, meanings) -%}
case
    {% for meaning, spellings in meanings.items() %}
    when replace(replace(lower(rtrim(coalesce({{ text }}, 'null'), '.')), ' ', '_'), '-', '_') in ({{ spellings }}) then '{{ meaning }}'
    {% endfor %}
end
{%- endmacro %}

{# The columns of dbml_work_live_rows. The caller gives the user's rows, as row_order and each column's `value`. #}
{% macro understood(log) -%}
{% set times = {"start": "occurred_at" if log.shape == "event" else "started_at", "end": "ended_at"} -%}
{% set count, is_whole_case = field(log, "row_count"), log.shape == "case" -%}
{# Otherwise each cell would be worked out again wherever it is used. #}
{% set once = "offset 0" if dialect == "postgresql" else "" -%}
with cells as (
    select
        row_order
        {%- for column in log.columns %}, {{ column.value }}, {{ cell(column.value, column.kind) }} as {{ column.cell }}{% endfor %}
    from ({{ caller() }}) picked
    {{ once }}
),
parsed as (
    select
        cells.*,
        {% for side, name in times.items() %}
        {{ time_ms(log, name) }} as {{ side }}_clock_ms,
        case when {{ "0" if name in log.utc_fields else repeat_ms(log, name) }} = 0 then 0 else 1 end as is_{{ side }}_local,
        {% endfor %}
        case when {{ native.is_number(count) }} {% if log.decimal == "," %}and {{ position_of("'.'", count) }} = 0{% endif %} then case
            when {{ native.as_number(count) }} < 1e18 and {{ native.as_number(count) }} = round({{ native.as_number(count) }})
                then {{ bigint(native.as_number(count)) }}
        end end as row_count,
        {{ log.process or field(log, "process") }} as process,
        {{ field(log, "case_id") }} as case_id,
        {{ field(log, "activity") }} as activity,
        {{ meaning_of(field(log, "event_type" if log.shape == "event" else "status"), log.meanings) }} as meaning
    from cells
    {{ once }}
),
timed as (
    select
        parsed.*,
        {% for side in times %}
        {# Databases write years such as 1900 and 9999 for "no time". #}
        case when {{ side }}_clock_ms between -2177452800000 and 221845392000000
            then {{ side }}_clock_ms - is_{{ side }}_local * {{ zone_of(log.spans, side ~ "_clock_ms", "offset_ms") }}
        end as {{ side }}_ms,
        is_{{ side }}_local * {{ zone_of(log.spans, side ~ "_clock_ms", "repeat_ms") }} as {{ side }}_repeat_ms,
        {% endfor %}
        case
            when meaning is null or (row_count is null and {{ has_value(log, "row_count") }}) then 1
            {% for side, name in times.items() %}
            when {{ side }}_clock_ms is null and {{ has_value(log, name) }} then 1
            {% endfor %}
            when {{ native.is_odd("process") }} or {{ native.is_odd("case_id") }} or {{ native.is_odd("activity") }} then 1
            when (start_clock_ms is null or end_clock_ms is null) and {{ has_value(log, "duration") }} then 1
            {% for column in log.outcomes %}
            when meaning = 'complete' and coalesce({{ meaning_of(column.cell, column.meanings) }}, 'error') not in ('empty', 'complete') then 1
            {% endfor %}
            else 0
        end as needs_python
    from parsed
    {{ once }}
),
judged as (
    select
        timed.*,
        coalesce({{ field(log, "reject_reason") }}, case
            when needs_python = 1 then 'left to Python'
            {% if not is_whole_case %}when case_id is null then 'missing id'{% endif %}
            when process is null then 'missing process'
            {% if log.shape != "event" %}
            when start_ms is null and end_ms is null and meaning in ('empty', 'start', 'progress', 'skipped') then 'waiting'
            {% endif %}
            when start_ms is null {{ "" if is_whole_case else "and end_ms is null" }} then 'missing time'
            {% if "ended_at" in log.fields or "duration" in log.fields %}
            when end_ms is null and meaning in ('complete', 'warning') then 'missing time'
            {% endif %}
            when end_ms + end_repeat_ms < start_ms then 'ends before it starts'
            {% if is_whole_case %}when meaning = 'skipped' then 'never ran'{% endif %}
            when length(process) > 500 or length(case_id) > 500 or length(activity) > 500 then 'name too long'
            {% if not log.has_zone %}
            when start_ms * is_start_local <> 0 or end_ms * is_end_local <> 0 then 'time without a zone'
            {% endif %}
        end) as fault,
        {# The wall clock steps back in the table's order once a year, and then the repeated hour is in its second pass. #}
        max(start_ms) over (
            partition by {{ quotient("start_clock_ms", hour_ms) }} order by row_order, start_ms
            rows between unbounded preceding and current row
        ) - start_ms as step_back_ms,
        {# So is a step that would begin inside an earlier one of its case that crossed the change, and after it if not. #}
        max(case when end_ms < start_ms then {{ greatest("start_ms + " ~ jitter_ms, "end_ms") }} end) over (
            partition by process, case_id, {{ quotient("start_clock_ms", hour_ms) }} order by row_order, start_ms
            rows between unbounded preceding and current row
        ) as crossed_ms
    from timed
)
select
    row_order, start_ms, start_repeat_ms, end_ms, end_repeat_ms,
    start_ms + case when step_back_ms > {{ jitter_ms }} or start_ms > crossed_ms then start_repeat_ms else 0 end, end_ms,
    {{ row_key(log) }},
    {{ digest(log) }} || case when fault = 'left to Python' then '?' else '' end,
    process, case_id,
    {{ "coalesce(activity, process)" if log.shape in ("case", "only_step") else "activity" }},
    meaning, fault,
    case when {{ field(log, "reject_reason") }} is null then 0 else 1 end,
    row_count,
    {{ bigint("null") }},
    {{ native.json(log.attributes) if log.attributes else text("null") }},
    {{ native.line(log.columns | map(attribute="cell") | list) }},
    {{ native.line(log.mapped | map(attribute="cell") | list) }}
from judged
{%- endmacro %}
