-- Models as SQL. dbml_active_models holds the statement of the model in use, for the in-database job.

-- name: statement
{% set model_key = model_key | default(1) %}
insert into dbml_work_outputs (moment_key, model_key, point, low, high)
with inputs as {{ materialized }} (
    select
        {% for name in features | default(["scale_ms"]) %}
        coalesce({{ real(name) }}, -1e39) as a{{ loop.index0 }}, coalesce({{ real(name) }}, 1e39) as b{{ loop.index0 }},
        {% endfor %}
        {{ bigint("0") }} as wide_zero, moment_key
    from dbml_work_features
    where process_key in (select process_key from dbml_model_encodings where kind = 'covered' and model_key = {{ model_key }})
)
select moment_key, {{ model_key }}, {{ parts | default(["a0", "a0", "a0"]) | join(",\n") }}
from inputs;

-- name: stored
select sql_text from dbml_active_models where model_key = :model_key;

-- name: store
update dbml_active_models set sql_text = :sql_text where task = 'remaining_time';

-- name: job_interval
select installed_job_every_ms from dbml_state;

-- name: active
select sql_text from dbml_active_models where task = 'remaining_time' and model_key is not null;
