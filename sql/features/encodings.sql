-- Moves a model's encodings between the registry and dbml_work_encodings.
{% set columns = "process_key, kind, subject, label, code" %}

-- name: analyze
{{ analyze("dbml_work_encodings") }}

-- name: read
select {{ columns }} from dbml_model_encodings where model_key = :model_key order by {{ columns }};
