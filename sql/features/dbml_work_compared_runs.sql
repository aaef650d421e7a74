-- One row per history and each run that its cases are compared with. Ten would often hold no run of the right kind.
-- key: history_key
{% from "features/_rules.sql" import latest_runs %}
{{ latest_runs(30, "dbml_work_compared_moments") }}
