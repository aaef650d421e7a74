-- The links between processes, and when each process's are learned.

-- name: all
select process_key, parent_key, origin, support, last_share, follow_share from dbml_dependency_links order by process_key, parent_key;

-- name: declared_processes
select process_key, parents_origin from dbml_processes where parents_origin is not null;

-- name: declare
update dbml_processes set parents_origin = :origin, learned_ms = null where process_key = :process_key;

-- name: moments
-- A process is learned as of its latest start. Once it has runs enough, that is its first start of a day.
-- Each one's day begins at an hour of its own, so that no one tick learns them all.
with latest as {{ materialized }} (
    select
        p.process_key, p.learned_ms,
        (select max(c.started_ms) from dbml_case_facts c where c.process_key = p.process_key and c.started_ms <= :now_ms) as started_ms
    from dbml_processes p
    where p.parents_origin is null
),
days as {{ materialized }} (
    select
        latest.*,
        (
            select min(c.started_ms) from dbml_case_facts c
            where c.process_key = latest.process_key and c.started_ms >= latest.started_ms
                - {{ remainder("abs(latest.started_ms) + " ~ hour_ms ~ " * " ~ remainder("latest.process_key", 24), day_ms) }}
        ) as first_ms
    from latest
    where started_ms is not null
)
select
    process_key, learned_ms,
    case
        when first_ms = started_ms then first_ms
        when :run_count > (
            select count(*) from (
                select 1 as one from dbml_case_facts c where c.process_key = days.process_key and c.started_ms <= days.first_ms
                {{ first_rows(":run_count") }}
            ) earlier
        ) then started_ms
        else first_ms
    end as moment_ms
from days;

-- name: learned
update dbml_processes set learned_ms = :moment_ms where process_key = :process_key;

-- name: earliest_change
select min(from_ms) from dbml_process_queue where consumer = 'links';

-- name: clear_changes
-- An earlier change has come since the learning began, and waits for the next.
delete from dbml_process_queue where consumer = 'links' and from_ms >= :from_ms;

-- name: drop
delete from dbml_dependency_links where process_key = :process_key and parent_key = :parent_key;

-- name: add
insert into dbml_dependency_links (process_key, parent_key, origin, support, last_share, follow_share)
values (:process_key, :parent_key, :origin, :support, :last_share, :follow_share);

-- name: note_change
-- The process's calendar and runs depend on its parents, and a parent must have runs to be waited for.
update dbml_processes set inferred_ms = null where process_key = :process_key;
insert into dbml_process_queue (consumer, process_key, from_ms)
select 'runs', p.process_key, coalesce(r.effective_ms, 0)
from dbml_processes p
left join dbml_schedule_rules r on r.process_key = p.process_key
where p.process_key = :process_key
union all
select 'runs', p.process_key, coalesce((select max(scheduled_ms) from dbml_scheduled_runs where process_key = :parent_key), 0)
from dbml_processes p
left join dbml_schedule_rules r on r.process_key = p.process_key
where p.process_key = :parent_key and coalesce(r.calendar, 'none') in ('none', 'manual');
