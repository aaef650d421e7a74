-- pg_cron. A job is a process, and each run a case. Commands and messages are not copied: they may hold secrets.
-- A run that a restart cut off has failed at its start. Runs of a job that was unscheduled before dbml read them are left out.
-- Where users share a name, the oldest job keeps it, and the others are NAME (USER).
-- tables: cron.job_run_details, cron.job
-- timezone: UTC
{% set settled = settled | default([]) %}
{% set is_first -%}
not exists (select 1 from cron.job other where other.jobname = j.jobname and other.jobid < j.jobid)
{%- endset %}
{% set process -%}
case
        when j.jobname is null then 'cron job ' || j.jobid
        when md5(j.jobname) || md5(j.username) in ('{{ settled | join("', '") }}') then cast(j.jobname as text)
        when md5(j.jobname) not in (''{% for pair in settled %}, '{{ pair[:32] }}'{% endfor %}) and {{ is_first }}
            then cast(j.jobname as text)
        else j.jobname || ' (' || j.username || ')'
    end
{%- endset %}

-- name: settled
{% if dialect == "postgresql" %}
-- Who has each name when it is attached. They keep it, whichever jobs are unscheduled or scheduled again later.
select md5(j.jobname) || md5(j.username) from cron.job j where j.jobname is not null and {{ is_first }} order by 1;
{% endif %}

-- name: events
{% if dialect == "postgresql" %}
-- A run is inserted without times, and updated in place. A restart of the server fails it with no end_time.
select
    {{ process }} as process,
    d.runid as case_id,
    d.start_time as started_at,
    d.end_time as ended_at,
    case d.status when 'succeeded' then 'case_end' when 'failed' then 'case_failed' else 'running' end as status,
    d.runid as row_key,
    d.runid as row_order
from cron.job_run_details d
join cron.job j on j.jobid = d.jobid;
{% endif %}

-- name: schedules
{% if dialect == "postgresql" %}
-- Only a superuser can see cron.timezone, and versions before 1.5 have none.
select
    {{ process }} as process,
    case when j.active and j.schedule not like '%second%' then replace(j.schedule, '$', 'L') else 'none' end as calendar,
    (select setting from pg_settings where name = 'cron.timezone') as timezone
from cron.job j;
{% endif %}

-- name: warnings
{% if dialect == "postgresql" %}
select format(
    'Row security hides the pg_cron jobs of users other than %1$I. To follow them all, a superuser can run: '
    || 'create policy dbml_reads on cron.job for select to %1$I using (true), and the same on cron.job_run_details.',
    current_user
) as warning
from pg_class c
where c.oid in (to_regclass('cron.job'), to_regclass('cron.job_run_details'))
    and row_security_active(c.oid)
    and not exists (
        select 1 from pg_policy p, unnest(p.polroles) as granted
        where p.polrelid = c.oid and p.polpermissive and p.polcmd in ('r', '*')
            and pg_get_expr(p.polqual, p.polrelid) = 'true'
            and case when granted = 0 then true else pg_has_role(granted, 'usage') end
    )
limit 1;
{% endif %}
