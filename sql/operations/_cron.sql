{# How pg_cron knows the job. The server spells it, so that a printed script and a connected command agree. #}
{% set procedure %}(
    select cast(cast(relnamespace as regnamespace) as text) || '.dbml_tick' from pg_class where oid = to_regclass('dbml_state')
){% endset %}
{% set command = "'call ' || " ~ procedure ~ " || '()'" %}
{# One pg_cron serves every database of a server, and a job replaces any other of its name. #}
{% set job_name = "current_database() || '.' || " ~ procedure %}

{# The procedure runs stored SQL, so whoever may write that could act with the rights of the role that calls it. #}
{% set would_lend_rights %}exists (
    select 1 from pg_roles
    where rolcanlogin and not pg_has_role(oid, current_user, 'member')
        and (
            has_table_privilege(oid, 'dbml_job_statements', 'insert, update')
            or has_table_privilege(oid, 'dbml_active_models', 'insert, update')
        )
        and not pg_has_role(oid, (select relowner from pg_class where oid = to_regclass('dbml_state')), 'member')
){% endset %}
