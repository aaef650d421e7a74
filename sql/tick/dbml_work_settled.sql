-- One row per case that was on the board at the last tick, and has left it by finishing.
select c.case_key, c.process_key, c.ended_ms
from dbml_latest_scores latest
{{ lookup }} dbml_case_facts c on c.case_key = latest.case_key
where c.state = 'finished' and not exists (select 1 from dbml_work_moments m where m.case_key = c.case_key)
