-- Schedules, dependencies and holidays.
{% from "schedules/_rules.sql" import finished_ms, rule_columns %}

-- name: processes
select process_key, process from dbml_processes;

-- name: processes_without_cases
select process from dbml_processes p where not exists (select 1 from dbml_case_keys k where k.process_key = p.process_key);

-- name: add_process
insert into dbml_processes (process_key, process) values (:process_key, :process);

-- name: all
select {{ rule_columns }} from dbml_schedule_rules r;

-- name: add
insert into dbml_schedule_rules (process_key, calendar, deadline, timezone, waits_for_file, origin, effective_ms)
values (:process_key, :calendar, :deadline, :timezone, :waits_for_file, :origin, :effective_ms);
insert into dbml_process_queue (consumer, process_key, from_ms)
values ('runs', :process_key, coalesce({{ bigint(":effective_ms") }}, 0));

-- name: set_origin
update dbml_schedule_rules set origin = :origin where process_key = :process_key;

-- name: end
delete from dbml_schedule_rules where process_key = :process_key;
delete from dbml_scheduled_runs where process_key = :process_key and scheduled_ms > :now_ms;
update dbml_case_runs set scheduled_ms = null where process_key = :process_key and scheduled_ms > :now_ms;

-- name: forget
insert into dbml_process_queue (consumer, process_key)
select distinct 'statistics', matched.process_key
from dbml_case_runs matched
{{ lookup }} dbml_case_marks mark on mark.case_key = matched.case_key and mark.reason = 'manual'
where matched.process_key = :process_key;
delete from dbml_case_marks
where reason = 'manual' and case_key in (select case_key from dbml_case_runs where process_key = :process_key);
{% for table in ["schedule_rules", "scheduled_runs", "step_deadlines", "case_runs", "forecast_fits", "past_forecasts"] %}
delete from dbml_{{ table }} where process_key = :process_key;
{% endfor %}
update dbml_processes set inferred_ms = null where process_key = :process_key;
update dbml_deadlines set changed_ms = null where process_key = :process_key;
insert into dbml_process_queue (consumer, process_key, from_ms) values ('runs', :process_key, 0);

-- name: has_past
-- Whether an earlier schedule has left anything that a new one must not rewrite.
select 1 {{ from_nothing }}
where exists (select 1 from dbml_case_facts where process_key = :process_key and started_ms <= :now_ms)
    and (:was_judged = 1 or exists (select 1 from dbml_scheduled_runs where process_key = :process_key and trigger_kind is null));

-- name: undecided_runs
-- Runs that are due and unfinished, and whose deadline, if any, still lies ahead.
select r.scheduled_ms
from dbml_scheduled_runs r
where r.process_key = :process_key and r.until_ms > :now_ms and coalesce(r.deadline_ms, r.until_ms) > :now_ms
    and r.trigger_kind is null
    and not exists (select 1 from dbml_deadlines own where own.process_key = :process_key and own.activity_key = 0)
    and not exists (
        select 1 from dbml_case_runs matched
        {{ lookup }} dbml_case_facts c on c.case_key = matched.case_key
        where matched.process_key = r.process_key and matched.scheduled_ms = r.scheduled_ms
            and {{ finished_ms("c") }} <= :now_ms
    );

-- name: move_deadline
update dbml_scheduled_runs set deadline_ms = :deadline_ms where process_key = :process_key and scheduled_ms = :scheduled_ms;

-- name: holidays
select distinct holiday_day from dbml_holidays;

-- name: add_holiday
insert into dbml_holidays (holiday_day, source_key) values (:holiday_day, :source_key);

-- name: remove_holidays
delete from dbml_holidays where source_key = :source_key;

-- name: replan_workdays
-- A holiday is a fact, and no change of schedule, so it also corrects the past runs of the schedules in force.
delete from dbml_scheduled_runs
where exists (
    select 1 from dbml_schedule_rules r
    where r.process_key = dbml_scheduled_runs.process_key and r.calendar like '%workday%'
        and dbml_scheduled_runs.scheduled_ms > r.planned_from_ms
);
update dbml_schedule_rules set planned_from_ms = null, planned_until_ms = null where calendar like '%workday%';

-- name: supersede_sources
-- Loading an earlier file again must bring it back, so it no longer counts as loaded.
update dbml_sources set content_hash = null where kind = :kind and source_key <> :source_key;
