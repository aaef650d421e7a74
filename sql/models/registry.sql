-- The model registry. Its writers hold the writer lock.

-- name: next_key
select coalesce(max(model_key), 0) + 1 from dbml_model_versions;

-- name: add_version
insert into dbml_model_versions (model_key, task, family, created_ms, trained_until_ms, feature_names, metrics)
values (:model_key, :task, :family, :created_ms, :trained_until_ms, :feature_names, :metrics);

-- name: add_part
insert into dbml_model_parts (model_key, part, checksum, onnx) values (:model_key, :part, :checksum, :onnx);

-- name: promote
insert into dbml_active_models (task, since_ms)
select {{ text(":task") }}, 0 {{ from_nothing }} where not exists (select 1 from dbml_active_models where task = :task);
update dbml_active_models set model_key = :model_key, since_ms = :now_ms where task = :task;

-- name: active_key
select model_key from dbml_active_models where task = :task;

-- name: version
select family, feature_names from dbml_model_versions where model_key = :model_key;

-- name: parts
select part, checksum, onnx from dbml_model_parts where model_key = :model_key;

-- name: processes
select process_key from dbml_model_processes where model_key = :model_key;
