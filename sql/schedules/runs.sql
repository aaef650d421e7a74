-- Laying out scheduled runs, and finding what has to be looked at again.
{% from "schedules/_rules.sql" import rule_columns %}

-- name: present
select forecast_ms, is_live, (select max(last_row_ms) from dbml_case_facts) as last_row_ms from dbml_state;

-- name: start_update
-- Cases from well before an inference may change its verdict.
update dbml_processes set inferred_ms = null
where process_key in {{ queued_processes("runs") }}
    and inferred_ms - {{ 2 * day_ms }} > (
        select min(changed.from_ms) from dbml_process_queue changed
        where changed.consumer = 'runs' and changed.process_key = dbml_processes.process_key
    );

-- name: first_start
select min(started_ms) from dbml_case_facts where process_key = :process_key;

-- name: rules_to_plan
select {{ rule_columns }}
from dbml_schedule_rules r
where r.planned_until_ms is null or r.planned_until_ms < :reach_ms
    or (r.effective_ms is null and r.planned_from_ms > :now_ms)
    or (r.effective_ms is null and r.process_key in (
        select changed.process_key
        from dbml_process_queue changed
        {{ lookup }} dbml_schedule_rules own on own.process_key = changed.process_key
        where changed.consumer = 'runs' and changed.from_ms <= own.planned_from_ms
    ));

-- name: set_planned
update dbml_schedule_rules set planned_from_ms = :from_ms, planned_until_ms = :until_ms where process_key = :process_key;

-- name: note_change
insert into dbml_process_queue (consumer, process_key, from_ms) values ('runs', :process_key, :from_ms);

-- name: join_seam
-- The last run of an earlier schedule gives way to the first run of the new one.
{% set first_new %}(
    select min(later.scheduled_ms) from dbml_scheduled_runs later where later.process_key = :process_key and later.scheduled_ms > :at_ms
){% endset %}
update dbml_scheduled_runs set until_ms = {{ least("coalesce(" ~ first_new ~ ", until_ms)", "scheduled_ms + :longest_ms") }}
where process_key = :process_key and scheduled_ms <= :at_ms and until_ms > :at_ms;

-- name: changes
select process_key, min(from_ms) as from_ms from dbml_process_queue where consumer = 'runs' group by process_key;

-- name: rules_to_match
select
    {{ rule_columns }},
    changed.from_ms,
    (select count(*) from dbml_dependency_links d where d.process_key = r.process_key and d.parent_key = r.process_key) as queues
from (select process_key, min(from_ms) as from_ms from dbml_process_queue where consumer = 'runs' group by process_key) changed
{{ lookup }} dbml_schedule_rules r on r.process_key = changed.process_key;

-- name: finish_update
-- A run that has only begun leaves the steps of the finished ones as they were.
delete from dbml_forecast_fits
where kind in ('runs', 'steps') and process_key in {{ queued_processes("runs") }} and (kind = 'runs' or fitted_ms >= (
    select min(changed.from_ms) from dbml_process_queue changed
    where changed.consumer = 'runs' and changed.process_key = dbml_forecast_fits.process_key
));
delete from dbml_process_queue where consumer = 'runs';
update dbml_state set present_ms = :now_ms;

-- name: misfits
-- Processes whose cases mostly find no run, or start nearer to the next one: the calendar or its zone is wrong.
select p.process
from dbml_schedule_rules rules
{{ lookup }} dbml_processes p on p.process_key = rules.process_key
{{ lookup }} dbml_case_runs matched on matched.process_key = rules.process_key and matched.started_ms >= rules.planned_from_ms
left join dbml_scheduled_runs r on r.process_key = matched.process_key and r.scheduled_ms = matched.scheduled_ms
where rules.origin = 'given' and rules.calendar not in ('manual', 'none')
group by p.process
having count(*) >= 3 and 2 * count(case when 2 * matched.started_ms < r.scheduled_ms + r.until_ms then 1 end) <= count(*)
order by p.process;

-- name: has_changed_statistics
select count(*) from dbml_process_queue where consumer = 'statistics';
