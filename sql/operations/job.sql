-- Installing and removing the in-database job. The procedure itself is in _postgresql_job.sql and _oracle_job.sql.
{% import "operations/_cron.sql" as cron %}
{% set procedure, cron_times = procedure | default("dbml_tick"), cron_times | default("* * * * *") %}

-- name: clear_statements
delete from dbml_job_statements;

-- name: may_schedule
{% if dialect == "postgresql" %}
select count(*) from pg_extension
where extname = 'pg_cron' and has_schema_privilege(to_regnamespace('cron'), 'usage') and not {{ cron.would_lend_rights }};
{% else %}
select 1 {{ from_nothing }};
{% endif %}

-- name: schedule_by_hand
{% if dialect == "postgresql" %}
select format(
    'select cron.schedule_in_database(%L, %L, %L, %L);', {{ cron.job_name }}, '{{ cron_times }}', {{ cron.command }}, current_database()
);
{% endif %}

-- name: remove
{% if dialect == "postgresql" %}
{% call one_statement() %}
do $$ begin
    if has_schema_privilege(to_regnamespace('cron'), 'usage') then
        perform cron.unschedule(jobid) from cron.job where command = {{ cron.command }} and database = current_database();
    end if;
end $$
{% endcall %}
drop procedure if exists {{ procedure }};
{% elif dialect == "oracle" %}
begin dbms_scheduler.drop_job('dbml_tick_job', force => true); exception when others then if sqlcode <> -27475 then raise; end if; end;;
begin execute immediate 'drop procedure dbml_tick'; exception when others then if sqlcode <> -4043 then raise; end if; end;;
{% endif %}

-- name: mark_removed
update dbml_state set installed_job_every_ms = null;

-- name: mark_installed
update dbml_state set installed_job_every_ms = {{ every_ms | default(60000) }};
