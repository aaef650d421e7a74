-- One row per distinct case id or activity in the batch that is being loaded. The loader fills it.
select k.case_key as item, p.process, k.case_id as name
from dbml_case_keys k
join dbml_processes p on p.process_key = k.process_key
where 1 = 0
