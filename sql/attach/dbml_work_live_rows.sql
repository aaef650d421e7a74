-- One row per row just read from an attached log. The `understood` macro in _cells.sql fills it.
-- A time is in UTC where its repeat_ms is given, and still on the wall clock where that is null.
select
    position + 0 as row_order,
    {% for column in ["row_key", "digest", "process", "case_id", "activity", "status"] %}
    {{ text("event_type") }} as {{ column }},
    {% endfor %}
    occurred_ms + 0 as start_ms,
    occurred_ms + 0 as start_repeat_ms,
    occurred_ms + 0 as end_ms,
    occurred_ms + 0 as end_repeat_ms,
    row_count,
    {{ text("event_type") }} as reason,
    attributes,
    attributes as raw_text,
    attributes as mapped_text
from dbml_events
where 1 = 0
