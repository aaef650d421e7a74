-- The runs of processes that have no calendar.
{% from "schedules/_rules.sql" import finish_of_run %}

-- name: processes
-- Those that need such runs, or have some left over.
with processes as (
    select
        p.process_key,
        case r.calendar when 'manual' then 1 else 0 end as is_manual,
        case
            when r.deadline is not null or p.process_key in (select process_key from dbml_deadlines where deadline is not null)
            then 1 else 0
        end as has_deadline,
        case
            when p.process_key in (select process_key from dbml_dependency_links where parent_key <> process_key)
                or p.process_key in (select parent_key from dbml_dependency_links where parent_key <> process_key)
            then 1 else 0
        end as is_linked
    from dbml_processes p
    left join dbml_schedule_rules r on r.process_key = p.process_key
    where coalesce(r.calendar, 'none') in ('none', 'manual')
)
select process_key, is_manual, has_deadline + is_linked as is_needed
from processes p
where has_deadline + is_linked > 0 or (
    select r.trigger_kind from dbml_scheduled_runs r where r.process_key = p.process_key
    order by r.scheduled_ms desc {{ first_rows(1) }}
) is not null;

-- name: clear
-- A run that was judged against a deadline stays on record, for as long as it has a case.
delete from dbml_scheduled_runs
where process_key = :process_key and trigger_kind is not null and (deadline_ms is null or not exists (
    select 1 from dbml_case_runs matched
    where matched.process_key = :process_key and matched.scheduled_ms = dbml_scheduled_runs.scheduled_ms
));

-- name: since
-- Back to the run of the latest case before :from_ms, and no further than the runs of an earlier calendar.
with latest_run as (
    select r.scheduled_ms, r.trigger_kind
    from dbml_case_runs matched
    {{ lookup }} dbml_scheduled_runs r on r.process_key = matched.process_key and r.scheduled_ms = matched.scheduled_ms
    where matched.process_key = :process_key and matched.started_ms < :from_ms
    order by matched.started_ms desc {{ first_rows(1) }}
),
earliest as (
    select coalesce((select scheduled_ms from latest_run), 0) as since_ms {{ from_nothing }}
)
select coalesce(
    (
        select max(r.scheduled_ms) + 1 from dbml_scheduled_runs r
        where r.process_key = :process_key and r.scheduled_ms >= earliest.since_ms and r.trigger_kind is null
    ),
    since_ms
)
from earliest;

-- name: cases
-- In the columns of dbml.schedules.triggers.TriggeredCase.
select
    c.case_key, c.started_ms, case when c.state = 'failed' then 1 else 0 end as has_failed,
    matched.started_ms as matched_start_ms, matched.scheduled_ms
from dbml_case_facts c
left join dbml_case_runs matched on matched.case_key = c.case_key
where c.process_key = :process_key and c.started_ms >= :since_ms and coalesce(matched.scheduled_ms, :since_ms) >= :since_ms
order by c.started_ms, c.case_key;

-- name: latest_runs
select scheduled_ms, coalesce(trigger_kind, 'planned') as trigger_kind
from dbml_scheduled_runs
where process_key = :process_key and scheduled_ms <= :now_ms
order by scheduled_ms desc {{ first_rows(":run_count") }};

-- name: led_runs
-- A lead's runs, in the columns of dbml.schedules.triggers.TriggeredRun.
select
    r.scheduled_ms,
    case coalesce(r.trigger_kind, 'planned') when 'planned' then 'planned' else 'observed' end as trigger_kind,
    {{ finish_of_run("r") }} as ready_ms
from dbml_scheduled_runs r
where r.process_key = :process_key and r.scheduled_ms >= :since_ms and r.until_ms > :first_ms
order by r.scheduled_ms;

-- name: runs
select scheduled_ms, until_ms, trigger_kind from dbml_scheduled_runs where process_key = :process_key and scheduled_ms >= :since_ms;

-- name: drop_run
delete from dbml_scheduled_runs where process_key = :process_key and scheduled_ms = :scheduled_ms;

-- name: change_run
update dbml_scheduled_runs set until_ms = :until_ms, trigger_kind = :trigger_kind
where process_key = :process_key and scheduled_ms = :scheduled_ms;
