-- What sequence models read beside the features. Stored models depend on these columns.

-- name: moments
select moment_key, case_key, event_number as seen_number from dbml_work_moments;

-- name: prepare
{{ analyze("dbml_work_event_spans") }}

-- name: events
{% set previous_ms = "lag(e.occurred_ms) over (partition by e.case_key order by e.event_number)" %}
select
    e.case_key, e.event_number, e.activity_key, e.event_type, e.row_count,
    {{ seconds("e.occurred_ms - coalesce(" ~ previous_ms ~ ", e.occurred_ms)") }} as gap_seconds,
    {{ seconds("e.occurred_ms - c.started_ms") }} as age_seconds
from dbml_work_event_spans wanted
{{ lookup }} dbml_case_facts c on c.case_key = wanted.case_key
{{ lookup }} dbml_clean_events e
    on e.case_key = wanted.case_key and e.event_number between wanted.first_number and wanted.last_number
order by e.case_key, e.event_number;
