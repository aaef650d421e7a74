-- A risk model's curve, and the threshold chosen from it.

-- name: curve
select threshold, expected_precision, least_precision, expected_recall
from dbml_risk_points
where model_key = :model_key
order by point_number;

-- name: chosen
select wanted_precision, threshold from dbml_model_versions where model_key = :model_key and wanted_precision is not null;

-- name: choose
update dbml_model_versions set wanted_precision = :wanted_precision, threshold = :threshold where model_key = :model_key;
