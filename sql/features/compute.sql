-- Features for the rows of dbml_work_requests. Training, backtests and the tick all come this way.

-- name: moments
{{ analyze("dbml_work_requests") }}
{{ fill("dbml_work_moments") }}

-- name: features
-- dbml_work_encodings must hold the rows of the model that the features are for.
{% for table in [
    "past_runs", "usual_runs", "current_steps", "step_estimates",
    "compared_moments", "compared_runs", "finished_steps", "past_steps", "run_estimates", "similar_runs", "paces",
    "loads", "situations", "recent_activities", "times_since", "attribute_values", "features",
] %}
{{ fill("dbml_work_" ~ table) }}
{% endfor %}

-- name: read
select * from dbml_work_features order by moment_key;
