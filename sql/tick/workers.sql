-- Which copies of `dbml run` there are, and which of them leads a tick.

-- name: check_in
insert into dbml_worker_states (worker, started_ms, seen_ms, every_ms)
select {{ text(":worker") }}, {{ bigint(":now_ms") }}, 0, 0 {{ from_nothing }}
where not exists (select 1 from dbml_worker_states where worker = :worker);
update dbml_worker_states set seen_ms = :now_ms, every_ms = :every_ms where worker = :worker;

-- name: check_out
delete from dbml_worker_states where worker = :worker;

-- name: count_others
select count(*) from dbml_worker_states where worker <> :worker and seen_ms + 2 * every_ms > :now_ms;

-- name: take_lead
-- The lead keeps the others from each reading the sources and then queueing for the writer lock, where they could take no
-- batch. It ends with its connection. No result depends on it: the claim in the tick's transaction makes a tick unique.
{% if dialect == "postgresql" %}
-- A row lock would hold its table too, and an upgrade could then wait for a leader that waits for the upgrade.
select pg_try_advisory_xact_lock(cast(cast(to_regclass('dbml_worker_states') as oid) as bigint));
{% elif dialect == "oracle" %}
-- Any row will do that nothing else locks.
select 1 from dbml_alembic_version for update skip locked;
{% else %}
select 1;
{% endif %}

-- name: led
update dbml_worker_states set led_ms = :now_ms where worker = :worker;
delete from dbml_worker_states where seen_ms + 3 * every_ms + {{ day_ms }} < :now_ms;

-- name: open_cases
select case_key from dbml_work_moments order by process_key, case_key;

-- name: scored
-- A worker that takes a second batch of the same tick adds it to the first.
{% macro earlier(count) %}case when scored_ms = :now_ms and :is_batch = 1 then {{ count }} else 0 end{% endmacro %}
update dbml_worker_states
set scored_ms = :now_ms,
    process_count = {{ earlier("process_count") }} + (select count(distinct process_key) from dbml_work_estimates),
    case_count = {{ earlier("case_count") }} + (select count(*) from dbml_work_estimates)
where worker = :worker;
