-- One row per row just read from an attached log, decoded by Python or by _decoding.sql.
-- Times are in UTC. In the repeated autumn hour they are in its first pass, and the ordered ones are as the rows' order has it.
select
    {% for column in ["row_order", "start_ms", "start_repeat_ms", "end_ms", "end_repeat_ms", "ordered_start_ms", "ordered_end_ms"] %}
    occurred_ms + 0 as {{ column }},
    {% endfor %}
    {% for column in ["row_key", "digest", "process", "case_id", "activity", "meaning", "fault"] %}
    {{ text("event_type") }} as {{ column }},
    {% endfor %}
    activity_key + 0 as is_screened, row_count, fingerprint + 0 as fingerprint, attributes, attributes as raw_text, attributes as mapped_text
from dbml_events
where 1 = 0
