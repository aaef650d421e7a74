-- One row: the ranges that this read takes from an attached log. The `plan` macro in _reading.sql fills it.
select
    source_key, read_number, read_ms as now_ms, recent_from, marked_ms as recent_until, recent_from as newest_from,
    near_until as near_from, near_until, far_until as far_from, far_until, recent_from as changed_from
from dbml_live_logs
where 1 = 0
