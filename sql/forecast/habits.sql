-- The history that habits are fitted on, as of :now_ms.
{% from "schedules/_rules.sql" import finished_ms, first_start_of_run %}

-- name: cases
-- One row per recent case that had finished or failed, the latest first. Manual and hung cases say nothing of the next run.
with recent as {{ materialized }} (
    select
        c.case_key, c.started_ms, c.error_count,
        case when c.past_ended_ms <= :now_ms then c.past_net_ms when c.state = 'finished' and c.ended_ms = c.started_ms then 0 end as net_ms,
        case when c.past_ended_ms <= :now_ms then c.past_ended_ms - c.started_ms - c.past_net_ms end as restart_ms,
        case when c.state = 'finished' and c.restart_ms = 0 and c.error_count = 0 then 0 else (
            select count(*) from dbml_closings closing
            where closing.case_key = c.case_key and closing.outcome = 'failed' and closing.closed_ms <= :now_ms
        ) end as failure_count
    from dbml_case_facts c
    where c.process_key = :process_key and c.started_ms <= :now_ms
    order by c.started_ms desc {{ first_rows(500) }}
)
select
    {{ local_ms("coalesce(matched.scheduled_ms, c.started_ms)") }} as local_ms,
    c.net_ms,
    coalesce(c.restart_ms, 0) as restart_ms,
    c.error_count,
    {{ least("c.failure_count", 1) }} as has_failed,
    case when c.net_ms is null and not exists (
        select 1 from dbml_case_runs retry
        where retry.process_key = :process_key and retry.scheduled_ms = matched.scheduled_ms
            and retry.started_ms > c.started_ms and retry.started_ms <= :now_ms
    ) then 1 else 0 end as is_lost
from recent c
left join dbml_case_runs matched on matched.case_key = c.case_key
left join dbml_processes hung on hung.process_key = :process_key
where (c.net_ms <= coalesce(hung.hung_after_ms, c.net_ms) or (c.net_ms is null and c.failure_count > 0))
    and not exists (select 1 from dbml_case_marks mark where mark.case_key = c.case_key and mark.reason in ('by_user', 'manual'))
order by c.started_ms desc, c.case_key desc;

-- name: lags
-- One row per recent run: how long its first case took to start, once it was due and its parents had finished.
-- With neither a calendar nor parents, it is the time since the run before.
with runs as {{ materialized }} (
    select r.scheduled_ms, r.file_arrived_ms, r.trigger_kind, {{ first_start_of_run("r.process_key", "r.scheduled_ms") }} as started_ms
    from dbml_scheduled_runs r
    where r.process_key = :process_key and r.scheduled_ms <= :now_ms
    order by r.scheduled_ms desc {{ first_rows(50) }}
),
due_runs as {{ materialized }} (
    select
        case trigger_kind when 'own' then lag(scheduled_ms) over (order by scheduled_ms) else scheduled_ms end as scheduled_ms,
        file_arrived_ms, started_ms
    from runs
),
parent_ends as {{ materialized }} (
    select
        r.scheduled_ms, r.file_arrived_ms, r.started_ms,
        (
            select {{ finished_ms("parent") }} from dbml_case_facts parent
            where parent.process_key = d.parent_key and parent.started_ms <= r.started_ms
                and {{ finished_ms("parent") }} <= {{ least("r.started_ms + 5000", ":now_ms") }}
            order by parent.started_ms desc {{ first_rows(1) }}
        ) as ended_ms
    from due_runs r
    left join dbml_dependency_links d on d.process_key = :process_key
    where r.started_ms <= :now_ms and r.scheduled_ms is not null
)
select
    started_ms - {{ greatest("scheduled_ms", "coalesce(max(ended_ms), 0)") }} as lag_ms,
    started_ms - file_arrived_ms as after_file_ms
from parent_ends
group by scheduled_ms, file_arrived_ms, started_ms;
