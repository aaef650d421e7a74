-- Where dbml's objects are. Statements never name a schema, so the session is pointed at it instead.
{% set schema = schema | default("dbml") %}

-- name: installations
{% if dialect == "postgresql" %}
select n.nspname, pg_table_is_visible(c.oid)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
where c.relname = 'dbml_alembic_version' and has_schema_privilege(n.oid, 'usage')
order by n.nspname;
{% elif dialect == "oracle" %}
select owner, case when owner = sys_context('userenv', 'current_schema') then 1 else 0 end
from all_tables
where table_name = 'DBML_ALEMBIC_VERSION'
order by owner;
{% endif %}

-- name: use
-- The rest of the path stays, so that attached tables are found as the user finds them.
{% if dialect == "postgresql" %}
select set_config('search_path', concat_ws(', ', '{{ schema }}', nullif(current_setting('search_path'), '')), false);
{% elif dialect == "oracle" %}
alter session set current_schema = {{ schema }};
{% endif %}

-- name: enter
-- While migrating, no name may fall through to another schema. Creating only a missing schema spares
-- its owner the right to create schemas. On Oracle a schema is a user, which the DBA creates.
{% if dialect == "postgresql" %}
do $$ begin if to_regnamespace('{{ schema }}') is null then create schema {{ schema }}; end if; end $$;
set local search_path = {{ schema }};
{% elif dialect == "oracle" %}
alter session set current_schema = {{ schema }};
{% endif %}
