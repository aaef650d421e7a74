-- Processes with no schedule of their own are looked at about once a day, each at an hour of its own.

-- name: due
select p.process_key
from dbml_processes p
left join dbml_schedule_rules r on r.process_key = p.process_key
where coalesce(r.origin, 'inferred') = 'inferred'
    and (
        p.inferred_ms is null or p.inferred_ms > :now_ms
        or p.inferred_ms + {{ bigint(hour_ms) }} * (12 + {{ remainder("p.process_key", 12) }}) < :now_ms
    );

-- name: lapse
-- The runs since its last case were only guessed at, and the guess was wrong.
delete from dbml_schedule_rules where process_key = :process_key;
delete from dbml_scheduled_runs
where process_key = :process_key and scheduled_ms > coalesce(
    (select max(scheduled_ms) from dbml_case_runs where process_key = :process_key and scheduled_ms <= :now_ms), 0
);
update dbml_case_runs set scheduled_ms = null where process_key = :process_key and scheduled_ms > :now_ms;
insert into dbml_process_queue (consumer, process_key, from_ms) values ('runs', :process_key, :now_ms);

-- name: drop_triggered
-- Runs that stood in for a calendar give way to it.
delete from dbml_scheduled_runs where process_key = :process_key and trigger_kind is not null and scheduled_ms > :now_ms;

-- name: done
update dbml_processes set inferred_ms = :now_ms where process_key = :process_key;
