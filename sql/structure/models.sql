-- What a next-step model holds for each process, beside its graph in the registry.
select
    process_key, family, trained_until_ms, trained_case_count, validation_case_count, flagged_case_count, is_trusted,
    reason, activity_keys
from dbml_step_models
where model_key = :model_key;
