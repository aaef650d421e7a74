-- Which tables and views the database has.

-- name: revision
select version_num from dbml_alembic_version;

-- name: checksum
select sql_checksum from dbml_state;

-- name: record
insert into dbml_state (only_row, sql_checksum)
select 1, :checksum {{ from_nothing }} where not exists (select 1 from dbml_state);

-- If the caches hold the output of other rules, the next refresh rebuilds them.
{{ run("cases/refresh#queue_all", also="and (select substr(sql_checksum, 1, 32) from dbml_state) <> substr(:checksum, 1, 32)") }}
update dbml_state set sql_checksum = :checksum;
