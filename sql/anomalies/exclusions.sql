-- Outlier marks, and users' verdicts on single cases. Whoever changes one runs statistics/refresh afterwards.

-- name: queue_process
insert into dbml_process_queue (consumer, process_key) values ('statistics', :process_key);

-- name: runs
select c.case_key, c.local_day, c.net_ms, case c.excluded_reason when 'outlier' then 1 else 0 end as is_marked
from dbml_judged_cases c
where c.process_key = :process_key and c.state = 'finished' and c.net_ms > 0 and c.ended_ms <= :now_ms
    and coalesce(c.excluded_reason, 'outlier') = 'outlier'
order by c.started_ms, c.case_key;

-- name: unmark_outliers
delete from dbml_case_marks
where reason = 'outlier' and case_key in (select case_key from dbml_case_facts where process_key = :process_key);
{{ run("anomalies/exclusions#queue_process") }}

-- name: mark
insert into dbml_case_marks (case_key, reason) values (:case_key, :reason);

-- name: process
select process_key from dbml_processes where process = :process;

-- name: case
select k.case_key, c.state
from dbml_case_keys k
join dbml_case_facts c on c.case_key = k.case_key
where k.process_key = :process_key and k.case_id = :case_id;

-- name: forget_verdict
delete from dbml_case_marks where case_key = :case_key and reason in ('by_user', 'kept');

-- name: counts
select p.process, c.excluded_reason, count(*) as case_count
from dbml_judged_cases c
join dbml_processes p on p.process_key = c.process_key
where c.excluded_reason is not null
group by p.process, c.excluded_reason
order by p.process, c.excluded_reason;
