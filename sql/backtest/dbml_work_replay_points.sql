-- One row per model, process and history in the replay: the latest case whose outcome was known by then.
-- key: model_key, process_key, history_ms
with timeline as (
    select distinct model_key, process_key, ended_ms as at_ms, case_number from dbml_work_residual_pool
    union all
    select distinct model_key, process_key, history_ms, {{ bigint("null") }} from dbml_work_replay where history_ms is not null
)
{% set latest_known = "max(case_number) over (partition by model_key, process_key order by at_ms)" %}
select distinct
    {{ bigint("model_key") }} as model_key,
    {{ bigint("process_key") }} as process_key,
    {{ bigint("at_ms") }} as history_ms,
    {{ bigint("last_case_number") }} as last_case_number
from (select timeline.*, {{ latest_known }} as last_case_number from timeline) known
where case_number is null
