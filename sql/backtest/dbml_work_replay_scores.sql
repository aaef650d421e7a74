-- One row per replayed moment, with the interval that a tick would have given it.
{% from "predictions/_columns.sql" import interval_ends %}
select s.*, {{ interval_ends("s", "own", "overall") }}
from dbml_work_replay s
left join dbml_work_replay_points point
    on point.model_key = s.model_key and point.process_key = s.process_key and point.history_ms = s.history_ms
left join dbml_work_replay_factors own
    on own.model_key = point.model_key and own.process_key = point.process_key
    and own.last_case_number = point.last_case_number
left join dbml_calibration overall on overall.model_key = s.model_key and overall.process_key = 0
