-- A large refresh, in batches that are worked on side by side. Oracle has none.
{% from "cases/_caches.sql" import caches %}
{% set is_in_batch = "case_key between :first_key and :last_key" %}

-- name: event_past
-- A row, if the changed cases have more than so many events.
{% if dialect != "oracle" %}
{{ analyze_if_grown("dbml_events") }}
select 1
from dbml_changed_cases changed
{% call join_by_index("dbml_events", "e") %}e.case_key = changed.case_key{% endcall %}
limit 1 offset :event_count;
{% endif %}

-- name: prepare
-- What the cases of a process share is done once, or batches would wait for each other.
{{ run("cases/refresh#prepare") }}
{{ run("structure/counts#forget") }}

-- name: batches
{{ fill("dbml_work_backlog") }}
select min(case_key) as first_key, max(case_key) as last_key from dbml_work_backlog group by batch_number order by batch_number;

-- name: write_batch
-- A temporary table hides the shared view of its name, so this connection sees only the queue entries that it took.
{% if dialect == "postgresql" %}
-- A role's search path may put temporary tables last, and those entries would then be lost.
select set_config('search_path', concat_ws(', ', 'pg_temp', nullif(current_setting('search_path'), '')), true);
create temp table dbml_changed_cases on commit drop as
with taken as (delete from dbml_case_queue where consumer = 'refresh' and {{ is_in_batch }} returning case_key)
select case_key from taken;
alter table pg_temp.dbml_changed_cases add primary key (case_key);
-- Nearly every row is a group of its own, so sorting is quicker than hashing.
set local enable_hashagg = off;
{{ run("cases/refresh#changed", fresh_from="selects") }}
{% elif dialect == "sqlite" %}
create temp table dbml_changed_cases (case_key integer primary key);
insert into temp.dbml_changed_cases select case_key from main.dbml_changed_cases where {{ is_in_batch }};
delete from dbml_case_queue where consumer = 'refresh' and {{ is_in_batch }};
{{ run("cases/refresh#changed", fresh_from="file") }}
drop table temp.dbml_changed_cases;
{% endif %}

-- name: work_out
-- In a SQLite batch's own file, whose empty tables hide the stored ones of their names.
{% if dialect == "sqlite" %}
pragma cache_size = -48000;
begin;
create table dbml_changed_cases (case_key integer primary key);
insert into dbml_changed_cases select case_key from stored.dbml_changed_cases where {{ is_in_batch }};
{% for cache, _ in caches %}
insert into dbml_{{ cache }} {{ select_of("dbml_logic_" ~ cache) }};
{% endfor %}
commit;
{% endif %}

-- name: table_definitions
{% if dialect == "sqlite" %}
select sql from sqlite_master
where tbl_name in ({% for cache, _ in caches %}'dbml_{{ cache }}'{{ ", " if not loop.last }}{% endfor %})
    and type in ('table', 'index') and sql is not null
order by type desc;
{% endif %}

-- name: stored_file
{% if dialect == "sqlite" %}select file from pragma_database_list where name = 'main';{% endif %}

-- name: data_version
-- It moves when another connection commits.
{% if dialect == "sqlite" %}pragma data_version;{% endif %}

-- name: attach
{% if dialect == "sqlite" %}attach :file as batch_file;{% endif %}

-- name: detach
{% if dialect == "sqlite" %}detach batch_file;{% endif %}
