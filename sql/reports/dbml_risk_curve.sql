-- One row per risk model and threshold that it could use, with the figures that it gave in validation.
select
    p.model_key as model_id,
    m.task,
    p.threshold,
    p.expected_precision,
    p.least_precision,
    p.expected_recall,
    case when p.threshold = m.threshold then 1 else 0 end as is_chosen
from dbml_risk_points p
join dbml_model_versions m on m.model_key = p.model_key
