-- The SQL of a tick between the refresh and the flags. Python and the stored procedure both run these two blocks,
-- and between them fill dbml_work_outputs from dbml_work_features.

-- name: before_model
{{ run("tick/open_cases") }}
{{ run("tick/settle") }}
{{ fill("dbml_work_encodings") }}
{{ run("features/compute#features") }}

-- name: after_model
{{ run("tick/publish") }}
