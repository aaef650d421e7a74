-- How each kind of transaction starts.

-- name: begin_reading
{% if dialect == "sqlite" %}
begin;
{% elif dialect == "postgresql" %}
set transaction isolation level repeatable read;
{{ run("schema/transactions#plan_quickly") }}
{% else %}
set transaction isolation level serializable;
{% endif %}

-- name: begin_writing
-- One writer at a time. Otherwise two loads could take the same keys, and a refresh could
-- clear the mark on a case whose new rows it never saw.
{% if dialect == "sqlite" %}
begin immediate;
{% else %}
{{ run("schema/transactions#plan_quickly") }}
select only_row from dbml_state for update;
{% endif %}

-- name: plan_quickly
-- Compiling these statements takes longer than running them, and their lookups mostly hit memory.
{% if dialect == "postgresql" %}
set local jit = off;
set local max_parallel_workers_per_gather = 0;
set local work_mem = '64MB';
set local random_page_cost = 1.1;
set local default_statistics_target = 20;
{% endif %}

-- name: before_migrating
-- With a write-ahead log, BI tools and the scoring job never wait for each other.
{% if dialect == "sqlite" %}
pragma journal_mode = wal;
{% endif %}

-- name: begin_migrating
{% if dialect == "sqlite" %}
begin immediate;
{% endif %}

-- name: wait_for_writers
-- A tick that is under way would deadlock with changes to its tables.
{% if dialect == "postgresql" %}
do $$ begin if to_regclass('dbml_state') is not null then perform 1 from dbml_state for update; end if; end $$;
{% endif %}

-- name: limit_statements
-- The second limit frees the writer lock from a client that froze or lost its network while holding it.
{% if dialect == "postgresql" %}
select set_config('statement_timeout', :limit_ms, false), set_config('idle_in_transaction_session_timeout', :limit_ms, false);
{% endif %}
