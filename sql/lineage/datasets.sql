-- Which job reads and writes which dataset, and the dependencies that follow.

-- name: see
insert into dbml_lineage_datasets (job, dataset, is_output, seen_ms)
select {{ text(":job") }}, {{ text(":dataset") }}, {{ bigint(":is_output") }}, {{ bigint(":seen_ms") }} {{ from_nothing }}
where not exists (select 1 from dbml_lineage_datasets where job = :job and dataset = :dataset and is_output = :is_output);

update dbml_lineage_datasets set seen_ms = :seen_ms
where job = :job and dataset = :dataset and is_output = :is_output and seen_ms < :seen_ms;

-- name: uses
-- Each use counts for the process that its job is, or is a step of, until the job has gone a month without it.
with processes as {{ materialized }} (
    select p.process_key, p.process, case when exists (
        select 1 from dbml_case_keys k
        where k.process_key = p.process_key and exists (select 1 from dbml_events e where e.case_key = k.case_key)
    ) then 1 else 0 end as has_events
    from dbml_processes p
),
jobs as (
    select process, has_events, process as job, 0 as is_step from processes
    union all
    select p.process, p.has_events, a.activity, 1 from processes p join dbml_activities a on a.process_key = p.process_key
)
select j.process, j.has_events, j.job, j.is_step, d.dataset, d.is_output
from jobs j
{{ lookup }} dbml_lineage_datasets d on d.job = j.job
where d.seen_ms > (select max(own.seen_ms) from dbml_lineage_datasets own where own.job = d.job) - 32 * {{ bigint(day_ms) }};
