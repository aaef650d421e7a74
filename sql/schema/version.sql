-- Which tables and views the database has.

-- name: revision
select version_num from dbml_alembic_version;

-- name: checksum
select sql_checksum from dbml_state;

-- name: record
insert into dbml_state (only_row, sql_checksum)
select 1, :checksum {{ from_nothing }} where not exists (select 1 from dbml_state);

-- The caches hold the output of the old views, so the next refresh rebuilds them.
insert into dbml_changed_cases (case_key)
select case_key from dbml_case_keys
where (select sql_checksum from dbml_state) <> :checksum
    and case_key not in (select case_key from dbml_changed_cases);

update dbml_state set sql_checksum = :checksum;
