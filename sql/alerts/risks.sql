-- The entities and steps whose risk has passed the threshold.
{% set alert_level = greatest("t.threshold", real(":least_probability")) %}
{% set topic = "s.task || '/' || " ~ text("s.subject_key") %}

-- name: fallen
-- A risk is found once. It can be again after it has fallen under :clearing_share of that level, or been silent.
select topic from dbml_alert_items
where topic in (
    select {{ topic }}
    from dbml_risk_scores s
    join dbml_model_versions t on t.model_key = s.model_key
    where s.task = :task and t.threshold is not null and (s.probability < {{ alert_level }} * :clearing_share or s.is_silent = 1)
);

-- name: risen
select
    {{ topic }} as topic,
    s.subject_key, s.process, s.subject, s.moment_ms, s.valid_until_ms, s.probability, k.kind, k.kind_probability, p.process_key
from dbml_risk_scores s
join dbml_model_versions t on t.model_key = s.model_key
join dbml_risk_kinds k on k.task = s.task and k.subject_key = s.subject_key and k.kind_rank = 1
left join dbml_processes p on p.process = s.process
left join dbml_risk_members m on s.task = 'incident_risk' and m.entity_key = s.subject_key
where s.task = :task and s.probability >= t.threshold and s.probability >= :least_probability and s.is_silent = 0
    and not exists (select 1 from dbml_alert_items told where told.topic = {{ topic }})
    and (s.valid_until_ms is null or s.valid_until_ms > :now_ms)
    and coalesce(m.group_name, 'target') <> 'control'
order by s.probability desc, s.subject_key;
