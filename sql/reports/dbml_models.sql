-- One row per registered model. metrics is JSON, measured on cases that the model had not seen.
select
    m.model_key as model_id,
    m.task,
    m.family,
    case when active.model_key is null then 'inactive' else 'active' end as status,
    {{ utc_time("m.created_ms") }} as created_at,
    {{ utc_time("m.trained_until_ms") }} as trained_until_at,
    m.metrics,
    {{ local_time("m.created_ms") }} as created_local
from dbml_model_versions m
left join dbml_active_models active on active.model_key = m.model_key
