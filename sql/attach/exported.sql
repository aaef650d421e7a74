-- A row that was both loaded from an export and read from its table is one event.
-- SQL cannot compute a file's fingerprint, so the table's event takes it from its twin.
{% set from_a_file = "not in (select source_key from dbml_live_logs)" %}
{% macro adopt(cases) -%}
{% set twin -%}
from dbml_events twin
    where twin.case_key = dbml_events.case_key and twin.occurred_ms = dbml_events.occurred_ms
        and twin.activity_key = dbml_events.activity_key and twin.event_type = dbml_events.event_type
        and coalesce(twin.row_count, -1) = coalesce(dbml_events.row_count, -1) and twin.source_key {{ from_a_file }}
{%- endset %}
update dbml_events
set fingerprint = (select min(twin.fingerprint) {{ twin }})
where exists (select 1 from dbml_sources where kind = 'events')
    and case_key in ({{ cases }})
    and source_key in (select source_key from dbml_live_logs)
    and fingerprint <> (select min(twin.fingerprint) {{ twin }});
{%- endmacro %}

-- name: after_reading
{% set cases -%}
select known.case_key
        from dbml_work_live_changes c
        {{ lookup }} dbml_live_rows known on known.source_key = c.source_key and known.position = c.position
        where c.fault is null
{%- endset %}
{{ adopt(cases) }}

-- name: log_count
select count(*) from dbml_live_logs;

-- name: after_loading
{{ adopt("select case_key from dbml_changed_cases") }}
