-- Which tables and views the database has.

-- name: revision
select version_num from dbml_alembic_version;

-- name: checksum
select sql_checksum from dbml_state;

-- name: record
insert into dbml_state (only_row, sql_checksum)
select 1, :checksum {{ from_nothing }} where not exists (select 1 from dbml_state);

-- The caches hold the output of the old views, so the next refresh rebuilds them.
{{ run("cases/refresh#mark_all", also="and (select sql_checksum from dbml_state) <> :checksum") }}
update dbml_state set sql_checksum = :checksum;
