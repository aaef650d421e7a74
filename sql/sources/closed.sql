-- In a file of past cases, a step still counts as running if it started within a day of the file's last row,
-- or within the longest attempt in the file's cases.

-- name: set_recent
update dbml_sources set closed_running_after_ms = :after_ms where source_key = :source_key;

-- name: widen_recent
{% set attempts %}
dbml_attempts a
where a.case_key in (
    select e.case_key
    from dbml_sources s
    {{ lookup }} dbml_events e on e.source_key = s.source_key
    where s.source_key = :source_key and s.closed_running_after_ms is not null
)
{% endset %}
update dbml_sources
set closed_running_after_ms = closed_running_after_ms - (
    select coalesce(max(a.ended_ms - a.started_ms) - {{ day_ms }}, 0)
    from {{ attempts }} and a.is_start_logged = 1 and a.ended_ms - a.started_ms > {{ day_ms }}
)
where source_key = :source_key and closed_running_after_ms is not null;

{% call queue_cases() %}
select a.case_key
from {{ attempts }}
    and a.ended_ms is null
    and a.started_ms > (select closed_running_after_ms from dbml_sources where source_key = :source_key)
{% endcall %}

-- name: is_closed
select count(closed_running_after_ms) from dbml_sources where source_key = :source_key;
