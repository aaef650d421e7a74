-- Keeps the latest scores, and a thinned history of them.
{% from "risk/_scores.sql" import is_flagged %}

-- name: forget_task
delete from dbml_risk_kinds where task = :task;
delete from dbml_risk_scores where task = :task;

-- name: forget_process
{% for table in ("dbml_risk_kinds", "dbml_risk_scores") %}
delete from {{ table }} where task = 'step_failure' and subject_key = :run_key;
delete from {{ table }}
where task = 'step_failure' and subject_key in (select activity_key from dbml_activities where process_key = :process_key);
{% endfor %}

-- name: withdrawn_runs
-- The scored processes that no longer have a case, as after a load with corrected options.
select s.subject_key
from dbml_risk_scores s
where s.task = 'step_failure' and s.subject_key < 0
    and not exists (select 1 from dbml_case_facts c where c.process_key = -s.subject_key);

-- name: remember
-- A subject's score is kept unless one was kept less than :spacing_ms before it.
insert into dbml_risk_history (task, subject_key, moment_ms, model_key, probability, is_flagged)
select s.task, s.subject_key, s.moment_ms, s.model_key, s.probability, {{ is_flagged() }}
from dbml_risk_scores s
left join dbml_model_versions t on t.model_key = s.model_key
where s.task = :task and s.scored_ms = :now_ms and s.probability is not null and (
    select count(*) from dbml_risk_history h
    where h.task = s.task and h.subject_key = s.subject_key and h.moment_ms > s.moment_ms - :spacing_ms
) = 0;

delete from dbml_risk_history
where task = :task and moment_ms < (select max(moment_ms) from dbml_risk_history where task = :task) - {{ 180 * day_ms }};

-- name: counts
select
    count(*) as subject_count,
    coalesce(sum({{ is_flagged() }}), 0) as flagged_count,
    coalesce(sum(s.is_silent), 0) as silent_count,
    count(case when s.valid_until_ms < :now_ms and s.is_silent = 0 then 1 end) as expired_count
from dbml_risk_scores s
left join dbml_model_versions t on t.model_key = s.model_key
where s.task = :task;

-- name: highest
select s.process, s.subject, s.probability, {{ is_flagged() }} as is_flagged, k.kind, k.kind_probability
from dbml_risk_scores s
join dbml_risk_kinds k on k.task = s.task and k.subject_key = s.subject_key and k.kind_rank = 1
left join dbml_model_versions t on t.model_key = s.model_key
where s.task = :task and s.is_silent = 0
order by s.probability desc, s.subject_key {{ first_rows(10) }};

-- name: has_work
select count(*) from dbml_state
where exists (select 1 from dbml_active_models where task in ('incident_risk', 'step_failure') and model_key is not null)
    or exists (select 1 from dbml_risk_scores);
