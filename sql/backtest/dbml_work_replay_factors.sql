-- One row per calibration that the replay went through.
-- key: model_key, process_key, last_case_number
{% from "calibration/_conformal.sql" import recent_factors %}
{{ recent_factors("select distinct model_key, process_key, last_case_number from dbml_work_replay_points") }}
