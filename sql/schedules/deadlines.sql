-- Deadlines that no calendar carries. Activity 0 stands for the whole run.
{% from "schedules/_rules.sql" import finish_of_run, finish_of_step, first_start_of_run %}

-- name: activities
select activity, activity_key from dbml_activities where process_key = :process_key;

-- name: stored
select process_key, activity_key, deadline, timezone, origin from dbml_deadlines;

-- name: in_schedules
select process_key from dbml_schedule_rules where deadline is not null;

-- name: processes
select process_key from dbml_schedule_rules where deadline is not null
union select process_key from dbml_deadlines where deadline is not null;

-- name: store
delete from dbml_deadlines where process_key = :process_key and activity_key = :activity_key;
insert into dbml_deadlines (process_key, activity_key, deadline, timezone, origin, changed_ms)
values (:process_key, :activity_key, :deadline, :timezone, :origin, :changed_ms);
insert into dbml_process_queue (consumer, process_key, from_ms)
values ('runs', :process_key, coalesce({{ bigint(":changed_ms") }}, 0));

-- name: rules
-- Where a process's own deadline has been lifted, that of its schedule holds again. An inferred zone is only a guess.
select
    d.process_key, d.activity_key,
    coalesce(d.deadline, case d.activity_key when 0 then r.deadline end) as deadline,
    coalesce(d.timezone, case when r.origin <> 'inferred' then r.timezone end) as timezone,
    case
        when d.deadline is null and r.effective_ms > d.changed_ms then r.effective_ms else d.changed_ms
    end as changed_ms
from dbml_deadlines d
left join dbml_schedule_rules r on r.process_key = d.process_key
union all
select r.process_key, 0, r.deadline, r.timezone, r.effective_ms
from dbml_schedule_rules r
where r.calendar in ('none', 'manual') and (r.deadline is not null or r.effective_ms is not null)
    and not exists (select 1 from dbml_deadlines d where d.process_key = r.process_key and d.activity_key = 0);

-- name: runs
-- In the columns of dbml.schedules.deadlines.DueRun.
select
    r.scheduled_ms, r.trigger_kind,
    {{ first_start_of_run("r.process_key", "r.scheduled_ms") }} as started_ms,
    case when :activity_key = 0 then {{ finish_of_run("r") }} else {{ finish_of_step("r", ":activity_key") }} end as finished_ms,
    r.until_ms,
    case when :activity_key = 0 then r.deadline_ms else step.deadline_ms end as deadline_ms
from dbml_scheduled_runs r
left join dbml_step_deadlines step
    on step.process_key = r.process_key and step.scheduled_ms = r.scheduled_ms and step.activity_key = :activity_key
where r.process_key = :process_key and r.scheduled_ms >= :since_ms
order by r.scheduled_ms;

-- name: drop_of_step
delete from dbml_step_deadlines where process_key = :process_key and scheduled_ms = :scheduled_ms and activity_key = :activity_key;
