-- Stores the rows of dbml_work_new_residuals, and recalibrates the models and processes that they belong to.
{% from "calibration/_conformal.sql" import factors, pool, recent_cases, residual_columns %}
{% set is_affected = "(model_key, process_key) in (select model_key, process_key from dbml_work_new_residuals)" %}

-- name: recalibrate
{% call pool() %}select {{ residual_columns }} from dbml_residuals where {{ is_affected }}{% endcall %}
{{ fill("dbml_work_latest_factors") }}
delete from dbml_calibration where {{ is_affected }};
insert into dbml_calibration (model_key, process_key, low_factor, high_factor)
select model_key, process_key, low_factor, high_factor from dbml_work_latest_factors;

-- name: from_training
insert into dbml_residuals ({{ residual_columns }}, is_from_training)
select {{ residual_columns }}, 1 from dbml_work_new_residuals;

insert into dbml_calibration (model_key, process_key, low_factor, high_factor)
select model_key, 0, low_factor, high_factor from ({{ factors("dbml_work_new_residuals", "model_key") }}) overall;

{{ run("calibration/update#recalibrate") }}

-- name: from_ticks
delete from dbml_residuals
where (model_key, process_key, case_key) in (select model_key, process_key, case_key from dbml_work_new_residuals);

insert into dbml_residuals ({{ residual_columns }}, is_from_training)
select {{ residual_columns }}, 0 from dbml_work_new_residuals;

{{ run("calibration/update#recalibrate") }}

-- Older residuals will never count again. Those from training stay, because backtests start from them.
delete from dbml_residuals
where is_from_training = 0 and (model_key, process_key, ended_ms) in (
    select r.model_key, r.process_key, r.ended_ms
    from dbml_work_latest_factors latest
    {{ lookup }} dbml_work_residual_pool r
        on r.model_key = latest.model_key and r.process_key = latest.process_key
        and r.case_number <= latest.last_case_number - {{ 2 * recent_cases }}
);
