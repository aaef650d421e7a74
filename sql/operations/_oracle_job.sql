{# The tick as an Oracle procedure. `inline` pastes a file's statements, with each :name as the variable tick_name. #}
{% from "operations/_parts.sql" import run_parts with context %}

{% macro contained(job) -%}
tick_job := {{ job }};
begin
savepoint tick_part;
{{ caller() }}
{{ inline("health/jobs#success") }}
exception when others then
tick_message := substr(sqlerrm, 1, 1000);
rollback to tick_part;
{{ inline("health/jobs#failure") }}
end;
{%- endmacro %}

{# 23ai: each part of the model in use becomes a mining model. Importing commits, so it comes before the lock. #}
{% macro import_onnx() -%}
for part in (
    select upper('dbml_model_' || v.model_key || '_' || p.part) as model_name, p.onnx, v.feature_names
    from dbml_active_models a
    join dbml_model_versions v on v.model_key = a.model_key
    join dbml_model_parts p on p.model_key = v.model_key and p.part in ('point', 'low', 'high')
    where a.task = 'remaining_time'
        and upper('dbml_model_' || v.model_key || '_' || p.part) not in (select model_name from user_mining_models)
) loop
    tick_job := 'model/import';
    tick_now_ms := {{ clock_ms }};
    begin
        dbms_data_mining.import_onnx_model(
            model_name => part.model_name,
            model_data => part.onnx,
            metadata => json('{"function":"regression","regressionOutput":"variable","input":{"features":'
                || upper(part.feature_names) || '}}')
        );
    exception when others then
        tick_message := substr(sqlerrm, 1, 1000);
        {{ inline("health/jobs#failure") }}
        commit;
        exit;
    end;
    {{ inline("health/jobs#success") }}
    commit;
end loop;
{%- endmacro %}

{% macro score_by_onnx() -%}
for active in (
    select v.model_key, v.feature_names
    from dbml_active_models a
    join dbml_model_versions v on v.model_key = a.model_key
    where a.task = 'remaining_time'
) loop
    -- The trees take a missing value as NaN.
    tick_inputs := regexp_replace(
        translate(active.feature_names, ' []', ' '), '"(\w+)"', 'nvl(to_binary_float(\1), binary_float_nan) as \1'
    );
    execute immediate 'insert into dbml_work_outputs (moment_key, model_key, point, low, high) select moment_key, '
        || active.model_key
        {% for part in ["point", "low", "high"] %}
        || ', prediction(dbml_model_' || active.model_key || '_{{ part }} using ' || tick_inputs || ')'
        {% endfor %}
        || ' from dbml_work_features where process_key in (select process_key from dbml_model_encodings where kind = ''covered'' and model_key = '
        || active.model_key || ')';
end loop;
{%- endmacro %}

{% macro score_by_sql() -%}
for active in ({{ inline("models/compiled#active") | replace(";", "") }}) loop
    if active.sql_text is null then
        raise_application_error(-20000, 'The model in use cannot be compiled to SQL, so statistics answered. Promote a tree model.');
    end if;
    execute immediate active.sql_text;
end loop;
{%- endmacro %}

{% macro create_procedure() -%}
create or replace procedure dbml_tick as
    tick_now_ms number(19);
    tick_job varchar2(2000);
    tick_message varchar2(4000);
    tick_stale_after_ms number(19);
    tick_rows_behind number(19);
    tick_row_count number(19);
    tick_checksum varchar2(64);
    tick_revision varchar2(128);
    tick_zone varchar2(4000);
    tick_inputs varchar2(32767);
begin
{{ import_onnx() if native_onnx }}
-- The writer lock: one tick or load at a time, whoever runs it.
select sql_checksum, timezone into tick_checksum, tick_zone from dbml_state for update;
tick_now_ms := {{ clock_ms }};
select version_num into tick_revision from dbml_alembic_version;
if tick_checksum <> '{{ checksum }}' or tick_revision <> '{{ revision }}' then
    raise_application_error(-20000, 'dbml was upgraded after this job was installed. Run `dbml install-job` again.');
end if;
if tick_zone is null then
    raise_application_error(-20000, 'The settings have not been stored yet. Run `dbml refresh` once.');
end if;

for attached in (select job from dbml_job_statements group by job order by min(statement_number)) loop
{% call contained("attached.job") %}
for stored in (select sql_text from dbml_job_statements where job = tick_job order by statement_number) loop
    execute immediate replace(stored.sql_text, '{{ now_mark }}', to_char(tick_now_ms));
end loop;
{% endcall %}
end loop;

{{ inline("cases/refresh#changed") }}
{{ inline("cases/refresh#finish") }}
{{ run_parts(contained, score_by_onnx() if native_onnx else score_by_sql()) }}
tick_job := 'score';
tick_stale_after_ms := {{ stale_after_ms }};
{{ inline("health/jobs#success") }}
commit;
exception when others then
tick_message := substr(sqlerrm, 1, 1000);
rollback;
tick_job := 'score';
tick_now_ms := {{ clock_ms }};
{{ inline("health/jobs#failure") }}
commit;
raise;
end;
{%- endmacro %}

{% macro schedule() -%}
begin
    -- To SQL*Plus a procedure that fails to compile is only a warning. Naming it here stops the script.
    if 1 = 0 then dbml_tick; end if;
    begin
        dbms_scheduler.drop_job('dbml_tick_job', force => true);
    exception when others then
        if sqlcode <> -27475 then raise; end if;
    end;
    dbms_scheduler.create_job(
        job_name => 'dbml_tick_job',
        job_type => 'STORED_PROCEDURE',
        job_action => '{{ procedure }}',
        repeat_interval => 'FREQ=MINUTELY;INTERVAL={{ minutes }}',
        enabled => true
    );
end;
{%- endmacro %}
