-- The model registry. Its writers hold the writer lock.

-- name: next_key
select coalesce(max(model_key), 0) + 1 from dbml_model_versions;

-- name: add_version
{% set columns = [
    "model_key", "task", "family", "format_version", "created_ms", "trained_until_ms", "trained_case_count",
    "case_count", "prediction_count", "mae_seconds", "statistics_mae_seconds", "baseline_mae_seconds", "coverage",
    "summary", "reason", "feature_names", "settings", "metrics"
] %}
insert into dbml_model_versions ({{ columns | join(", ") }}) values (:{{ columns | join(", :") }});

-- name: add_part
insert into dbml_model_parts (model_key, part, checksum, onnx) values (:model_key, :part, :checksum, :onnx);

-- name: point_to
insert into dbml_active_models (task, since_ms)
select {{ text(":task") }}, 0 {{ from_nothing }} where not exists (select 1 from dbml_active_models where task = :task);
update dbml_active_models set model_key = :model_key, since_ms = :now_ms, sql_text = null where task = :task;

insert into dbml_model_changes (change_number, task, model_key, undo_number, changed_ms, reason)
values (
    (select coalesce(max(change_number), 0) + 1 from dbml_model_changes), :task, :model_key, :undo_number, :now_ms, :reason
);

-- name: latest_change
select change_number, model_key, undo_number
from dbml_model_changes
where task = :task
order by change_number desc {{ first_rows(1) }};

-- name: change
select model_key, undo_number from dbml_model_changes where change_number = :change_number;

-- name: active_key
select model_key from dbml_active_models where task = :task;

-- name: task
select task from dbml_model_versions where model_key = :model_key;

-- name: version
select family, format_version, feature_names, settings, metrics from dbml_model_versions where model_key = :model_key;

-- name: alike
select model_key, settings, metrics
from dbml_model_versions
where task = :task and family = :family and trained_case_count = :trained_case_count
order by model_key desc;

-- name: parts
-- Trial parts come last, to replace the others.
select part, checksum, onnx
from dbml_model_parts
where model_key = :model_key and (:with_trial = 1 or substr(part, 1, 6) <> 'trial_')
order by case when substr(part, 1, 6) = 'trial_' then 1 else 0 end;

-- name: cases
select case_key, is_held_out from dbml_model_cases where model_key = :model_key;

-- name: list
select * from dbml_models order by model_id;
