-- What a replay reads from the real database. A block named like a table gives rows for it in the scratch one.
-- Where there is a known_ms, the rows come in its order, and each is held back until then.
{% from "calibration/_conformal.sql" import residual_columns %}
{% set always = -4000000000000000000 %}

-- name: dbml_sources
select * from dbml_sources;

-- name: dbml_activities
select * from dbml_activities;

-- name: dbml_end_activities
select * from dbml_end_activities;

-- name: dbml_holidays
select * from dbml_holidays;

-- name: dbml_deadlines
select process_key, activity_key, deadline, timezone, origin from dbml_deadlines;

-- name: dbml_dependency_links
select process_key, parent_key, origin from dbml_dependency_links where origin <> 'learned';

-- name: dbml_step_links
select process_key, activity_key, parent_key, origin from dbml_step_links where origin <> 'learned';

-- name: dbml_case_keys
-- In a file with no closing rows, each row would seem to be its case's last. `endings` says when one really is.
select case_key, process_key, case_id, 'open' as closed_as, first_key, from_ms from dbml_case_keys;

-- name: dbml_processes
with declared as (
    select process_key from dbml_schedule_rules where origin <> 'inferred'
    union select process_key from dbml_deadlines
    union select process_key from dbml_dependency_links where origin <> 'learned'
    union select parent_key from dbml_dependency_links where origin <> 'learned'
)
select
    p.process_key, p.process, p.parents_origin,
    coalesce(
        case when d.process_key is null then (select min(c.started_ms) from dbml_case_facts c where c.process_key = p.process_key) end,
        {{ always }}
    ) as known_ms
from dbml_processes p
left join declared d on d.process_key = p.process_key
order by known_ms;

-- name: dbml_schedule_rules
-- A calendar applies from the process's first run. Its file is left out: the disk no longer shows when that came.
select process_key, calendar, deadline, timezone, origin, coalesce(
    (select min(r.scheduled_ms) from dbml_scheduled_runs r where r.process_key = given.process_key), {{ always }}
) as known_ms
from dbml_schedule_rules given
where origin <> 'inferred'
order by known_ms;

-- name: dbml_rejections
select r.*, coalesce(r.occurred_ms, {{ always }}) as known_ms from dbml_rejections r where r.case_id is not null order by known_ms;

-- name: dbml_events
select e.*, e.occurred_ms as known_ms from dbml_events e where e.occurred_ms <= :to_ms order by e.occurred_ms;

-- name: endings
-- That a case was abandoned shows only later, so the ticks have to find it out.
select k.case_key, k.closed_as, c.last_row_ms as known_ms
from dbml_case_keys k
join dbml_case_facts c on c.case_key = k.case_key
where coalesce(k.closed_as, 'finished') in ('finished', 'failed') and c.last_row_ms <= :to_ms
    and exists (select 1 from dbml_sources where closed_running_after_ms is not null)
order by c.last_row_ms;

-- name: dbml_model_versions
select * from dbml_model_versions where model_key = :model_key;

-- name: dbml_model_parts
select * from dbml_model_parts where model_key = :model_key;

-- name: dbml_model_encodings
select * from dbml_model_encodings where model_key = :model_key;

-- name: dbml_model_cases
select * from dbml_model_cases where model_key = :model_key;

-- name: dbml_active_models
select task, model_key, trained_until_ms as since_ms from dbml_model_versions where model_key = :model_key;

-- name: dbml_work_new_residuals
select {{ residual_columns }} from dbml_residuals where model_key = :model_key and is_from_training = 1;

-- name: model_known
select trained_until_ms from dbml_model_versions where model_key = :model_key;

-- name: event_times
select distinct occurred_ms from dbml_events where occurred_ms between :from_ms and :to_ms order by occurred_ms {{ first_rows(":most") }};

-- name: gaps
select
    (select count(*) from dbml_schedule_rules where waits_for_file is not null) as file_count,
    (select count(*) from dbml_case_facts where event_count = 0 and started_ms <= :to_ms) as emptied_count
{{ from_nothing }};
