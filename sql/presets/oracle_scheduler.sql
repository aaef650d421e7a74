-- Oracle Scheduler. A job is a process, each run a case, and a chain's steps are its steps.
-- A process is named OWNER.JOB, and Oracle's own jobs are left out. Chain rules order one job's steps, so they give no
-- dependencies. Each tick scans the run log, which Oracle keeps for 30 days by default.
-- Checked against a grammar, and never run on a server.
{% set process = "owner || '.' || job_name" %}
{% set is_users = "owner not in (select username from all_users where oracle_maintained = 'Y' and username <> 'SYSTEM')" %}
{% macro second_of(time) %}to_char(sys_extract_utc({{ time }}), 'YYYY-MM-DD"T"HH24:MI:SS"Z"'){% endmacro %}

-- name: events
{% if dialect == "oracle" %}
-- A run is named by the second of its start, on which a running job and its log row are assumed to agree.
-- A step belongs to the latest run of its job that started before it.
select
    process,
    case when step_name is null then {{ second_of("started_at") }} else {{ second_of("run_started_at") }} end as case_id,
    step_name as activity,
    started_at,
    ended_at,
    case
        when step_name is not null or status = 'RUNNING' then status
        when status = 'SUCCEEDED' then 'case_end'
        else 'case_failed'
    end as status,
    process || ' ' || step_name || ' ' || {{ second_of("started_at") }} as row_key
from (
    select
        attempts.*,
        max(case when step_name is null then started_at end) over (partition by process order by started_at) as run_started_at
    from (
        -- A run is logged only once it has ended, with a duration in whole seconds.
        select
            {{ process }} as process, job_subname as step_name, actual_start_date as started_at,
            actual_start_date + run_duration as ended_at, status
        from all_scheduler_job_run_details
        where actual_start_date is not null and {{ is_users }}
        union all
        select {{ process }}, null, last_start_date, null, 'RUNNING'
        from all_scheduler_jobs
        where state in ('RUNNING', 'CHAIN_STALLED') and job_subname is null and {{ is_users }}
        union all
        select {{ process }}, step_name, start_date, null, 'RUNNING'
        from all_scheduler_running_chains
        where state = 'RUNNING' and {{ is_users }}
    ) attempts
) placed
-- The run of the oldest steps may have been purged.
where run_started_at is not null;
{% endif %}

-- name: schedules
{% if dialect == "oracle" %}
-- Hourly, daily, weekly and monthly rules become cron. A part that a rule leaves out comes from the job's start date.
{% macro part(name, otherwise) -%}
coalesce(regexp_substr(rule_text, '(^|;){{ name }}=([^;]+)', 1, 1, 'c', 2), {{ otherwise }})
{%- endmacro %}
{% macro of_start(format) %}to_char(start_date, '{{ format }}', 'NLS_DATE_LANGUAGE=ENGLISH'){% endmacro %}
select
    process,
    case
        when enabled = 'FALSE' then 'none'
        when regexp_like(rule_text, '^FREQ=(HOURLY|DAILY|WEEKLY|MONTHLY)(;INTERVAL=1|;BY(SECOND|MINUTE|HOUR|MONTHDAY)=[0-9,]+|;BYDAY=[A-Z,]+)*;?$')
            and not (rule_text like '%BYDAY%' and rule_text like '%BYMONTHDAY%') then
            {{ part("BYMINUTE", of_start("MI")) }}
            || ' ' || {{ part("BYHOUR", "case when rule_text like 'FREQ=HOURLY%' then '*' else " ~ of_start("HH24") ~ " end") }}
            || ' ' || {{ part("BYMONTHDAY", "case when rule_text like 'FREQ=MONTHLY%' and rule_text not like '%BYDAY%' then " ~ of_start("DD") ~ " else '*' end") }}
            || ' * ' || {{ part("BYDAY", "case when rule_text like 'FREQ=WEEKLY%' then " ~ of_start("DY") ~ " else '*' end") }}
    end as calendar,
    -- Only a region, such as Europe/Rome, is a zone. An offset leaves it to --timezone.
    regexp_substr(to_char(start_date, 'TZR'), '^[A-Z].*') as timezone
from (
    select
        j.owner || '.' || j.job_name as process, j.enabled, coalesce(s.start_date, j.start_date) as start_date,
        upper(replace(coalesce(s.repeat_interval, j.repeat_interval), ' ', '')) as rule_text
    from all_scheduler_jobs j
    left join all_scheduler_schedules s on s.owner = j.schedule_owner and s.schedule_name = j.schedule_name
    where j.job_subname is null and j.{{ is_users }}
) jobs;
{% endif %}
