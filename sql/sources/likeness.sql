-- What each process already has under the names in dbml_work_names. It shows where a log with no process belongs.

-- name: events
select p.process, k.case_id, a.activity, e.occurred_ms, s.kind
from dbml_work_names n
cross join dbml_processes p
{{ lookup }} dbml_case_keys k on k.process_key = p.process_key and k.case_id = n.name
{{ lookup }} dbml_events e on e.case_key = k.case_key
{{ lookup }} dbml_sources s on s.source_key = e.source_key
left join dbml_activities a on a.activity_key = e.activity_key;

-- name: steps
select p.process, count(*) as step_count
from dbml_work_names n
cross join dbml_processes p
{{ lookup }} dbml_activities a on a.process_key = p.process_key and a.activity = n.name
group by p.process
order by count(*) desc, p.process;
