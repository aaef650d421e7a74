-- One row per history and each of its ten latest finished runs, which say what is usual.
-- key: history_key, recency
{% from "features/_rules.sql" import latest_runs %}
{{ latest_runs(10, "dbml_work_moments") }}
