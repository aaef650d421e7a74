-- The runs, links and open cases that a forecast starts from, as of :now_ms.
{% from "schedules/_rules.sql" import case_of_run, first_start_of_run %}
{% from "events/_rules.sql" import note_types %}
{% set is_replayed = source is defined and source == "replayed" %}
{% from "predictions/_columns.sql" import with_past_profiles %}
{% set replayed = with_past_profiles("(select * from dbml_work_replay_scores where scored_ms = :now_ms)") %}
{% set scores = "(" ~ replayed ~ ")" if is_replayed else "dbml_latest_scores" %}

-- name: open_cases
select case_key from dbml_case_facts c
where started_ms <= :now_ms and (ended_ms is null or ended_ms > :now_ms) and event_count > 0
    and not exists (
        select 1 from dbml_silent_cases silent
        where silent.case_key = c.case_key and silent.state = 'abandoned' and c.last_row_ms < :now_ms - {{ 3 * day_ms }}
    );

-- name: runs
-- The columns are in the order of dbml.forecast.graph.Run.
{% set run_columns = "r.process_key, r.scheduled_ms, r.until_ms, r.deadline_ms, r.file_arrived_ms, r.is_inferred, r.trigger_kind" %}
with current_runs as {{ materialized }} (
    select {{ run_columns }} from dbml_scheduled_runs r
    where until_ms > :now_ms and until_ms <= {{ bigint(":reach_ms") }} + :longest_ms and scheduled_ms <= :reach_ms
),
-- A run that is late may wait for one that its parent has long left behind.
awaited_since as {{ materialized }} (
    select d.parent_key, min(due.scheduled_ms) as since_ms
    from current_runs due
    {{ lookup }} dbml_dependency_links d on d.process_key = due.process_key
    where due.scheduled_ms <= :now_ms
        and coalesce({{ first_start_of_run("due.process_key", "due.scheduled_ms") }}, {{ bigint(":now_ms") }} + 1) > :now_ms
    group by d.parent_key
),
chosen as (
    select {{ run_columns }} from current_runs r
    union
    select {{ run_columns }}
    from awaited_since awaited
    {{ lookup }} dbml_scheduled_runs r
        on r.process_key = awaited.parent_key and r.scheduled_ms between awaited.since_ms - :longest_ms and :now_ms
    where r.until_ms > awaited.since_ms
    union
    select {{ run_columns }}
    from {{ scores }} s
    {{ lookup }} dbml_case_runs matched on matched.case_key = s.case_key
    {{ lookup }} dbml_scheduled_runs r on r.process_key = matched.process_key and r.scheduled_ms = matched.scheduled_ms
    union
    -- A process that waits for its own last run may have a queue behind it, and a triggered run may outlast its time.
    select {{ run_columns }}
    from (
        select process_key from dbml_dependency_links d
        where parent_key = process_key or not exists (
            select 1 from dbml_schedule_rules rules where rules.process_key = d.process_key and rules.calendar <> 'none'
        )
        group by process_key
    ) own
    {{ lookup }} dbml_scheduled_runs r on r.process_key = own.process_key and r.scheduled_ms <= :now_ms
    where r.until_ms > :now_ms - {{ 7 * day_ms }} and r.scheduled_ms >= (
        select matched.scheduled_ms from dbml_case_runs matched
        where matched.process_key = own.process_key and matched.started_ms <= :now_ms and matched.scheduled_ms is not null
        order by matched.started_ms desc {{ first_rows(1) }}
    )
),
runs as {{ materialized }} (
    select r.*, {{ case_of_run("r", ":now_ms") }} as case_key from chosen r
    -- A run that stems from a case is not known before that has started.
    where r.scheduled_ms <= :now_ms or coalesce(r.trigger_kind, 'planned') = 'planned'
)
select
    r.process_key, r.scheduled_ms, r.until_ms, {{ local_ms("r.scheduled_ms") }} as local_ms, r.deadline_ms,
    case when r.file_arrived_ms <= :now_ms then r.file_arrived_ms end as file_arrived_ms,
    r.is_inferred, r.case_key, k.case_id, c.started_ms,
    coalesce(closing.outcome, case when c.ended_ms <= :now_ms then c.state end, silent.state) as outcome,
    coalesce(closing.closed_ms, case when c.ended_ms <= :now_ms then c.ended_ms when silent.state is not null then c.last_row_ms end)
        as closed_ms,
    r.trigger_kind
from runs r
{% call left_join_by_index("dbml_case_facts", "c") %}c.case_key = r.case_key{% endcall %}
{% call left_join_by_index("dbml_case_keys", "k") %}k.case_key = r.case_key{% endcall %}
left join dbml_silent_cases silent on silent.case_key = r.case_key and silent.state = 'abandoned'
{% call left_join_by_index("dbml_closings", "closing") %}
    closing.case_key = r.case_key and closing.closed_ms <= :now_ms and coalesce(closing.reopened_ms, :now_ms + 1) > :now_ms
{% endcall %}
order by r.process_key, r.scheduled_ms;

-- name: links
select process_key, parent_key from dbml_dependency_links order by process_key, parent_key;

-- name: step_deadlines
select scheduled_ms, deadline_ms from dbml_step_deadlines
where process_key = :process_key and scheduled_ms between :from_ms and :to_ms and activity_key = :activity_key;

-- name: processes
select p.process_key, p.process, r.calendar, r.waits_for_file, coalesce(r.timezone, (select timezone from dbml_state), 'UTC') as timezone
from dbml_processes p
left join dbml_schedule_rules r on r.process_key = p.process_key;

-- name: last_starts
select r.process_key, (select max(c.started_ms) from dbml_case_facts c where c.process_key = r.process_key and c.started_ms <= :now_ms) as started_ms
from dbml_schedule_rules r
where r.waits_for_file is not null;

-- name: scores
-- The open cases that have a run, or are blocked. For their steps, also the latest others.
with latest as (
    select case_key from {{ scores }} s order by started_ms desc, case_key desc {{ first_rows(1000) }}
)
select
    s.case_key, k.process_key, {{ local_ms("s.started_ms") }} as local_ms, k.case_id, s.state, s.started_ms, s.elapsed_ms,
    s.remaining_ms, s.low_ms, s.high_ms, s.reason,
    (
        select e.occurred_ms from dbml_clean_events e
        where e.case_key = s.case_key and e.occurred_ms <= :now_ms and e.event_type not in {{ note_types }}
        order by e.occurred_ms desc {{ first_rows(1) }}
    ) as last_moment_ms,
    case when c.error_count > 0 then (
        select max(failed.ended_ms) from dbml_attempts failed
        where failed.case_key = s.case_key and failed.outcome = 'error' and failed.ended_ms <= :now_ms
            and not exists (
                select 1 from dbml_attempts retry
                where retry.case_key = failed.case_key and retry.activity_key = failed.activity_key
                    and retry.start_number > failed.start_number and retry.started_ms <= :now_ms
            )
    ) end as step_failed_ms
from {{ scores }} s
{{ lookup }} dbml_case_keys k on k.case_key = s.case_key
{{ lookup }} dbml_case_facts c on c.case_key = s.case_key
left join dbml_case_runs matched on matched.case_key = s.case_key
where matched.scheduled_ms is not null or s.state = 'blocked' or s.case_key in (select case_key from latest);
