-- Who may do what. The owner migrates; the job reads and writes rows; BI reads the report views.
{% set tables = tables | default(["dbml_events"]) %}
{% set views = views | default(["dbml_cases"]) %}
{% set reports = reports | default(["dbml_cases"]) %}
{% set schema, owner, job, bi = schema | default("dbml"), owner | default("o"), job | default("j"), bi | default("b") %}

-- name: owner
{% if dialect == "postgresql" %}
create schema if not exists {{ schema }} authorization {{ owner }};
grant usage, create on schema {{ schema }} to {{ owner }};
{% else %}
grant create session, create table, create view, create procedure, create job to {{ owner }};
{% endif %}

-- name: job
{% if dialect == "postgresql" %}
grant usage on schema {{ schema }} to {{ job }};
{% else %}
grant create session to {{ job }};
{% endif %}
{% for table in tables %}
grant select, insert, update, delete on {{ schema }}.{{ table }} to {{ job }};
{% endfor %}
{% for view in views %}
grant select on {{ schema }}.{{ view }} to {{ job }};
{% endfor %}

-- name: bi
{% if dialect == "postgresql" %}
grant usage on schema {{ schema }} to {{ bi }};
{% else %}
grant create session to {{ bi }};
{% endif %}
{% for view in reports %}
grant select on {{ schema }}.{{ view }} to {{ bi }};
{% endfor %}

-- name: extend
-- After an upgrade, a role that writes the caches is a job, and needs the new and the recreated objects too.
{% macro grant_to_grantee(run) %}
{% for table in tables %} {{ run }} 'grant select, insert, update, delete on {{ table }} to ' || job.grantee; {% endfor %}
{% for view in views %} {{ run }} 'grant select on {{ view }} to ' || job.grantee; {% endfor %}
{% endmacro %}
{% if dialect == "postgresql" %}
{% call one_statement() %}
do $$ declare job record; begin
    for job in
        select cast(acl.grantee as regrole) as grantee
        from pg_class c, aclexplode(c.relacl) acl
        where c.oid = to_regclass('dbml_clean_events') and acl.privilege_type = 'INSERT' and acl.grantee not in (0, c.relowner)
    loop {{ grant_to_grantee("execute") }} end loop;
end $$
{% endcall %}
{% elif dialect == "oracle" %}
{% call one_statement() %}
begin
    for job in (
        select '"' || grantee || '"' as grantee from all_tab_privs
        where table_schema = sys_context('userenv', 'current_schema') and table_name = 'DBML_CLEAN_EVENTS'
            and privilege = 'INSERT' and grantee <> 'PUBLIC'
    ) loop {{ grant_to_grantee("execute immediate") }} end loop;
end;
{% endcall %}
{% endif %}
