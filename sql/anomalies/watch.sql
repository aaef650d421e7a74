-- Notes the cases in dbml_changed_cases for the next tick to judge. Their facts must be fresh.
update dbml_watched_cases
set due_ms = coalesce((select c.started_ms from dbml_case_facts c where c.case_key = dbml_watched_cases.case_key), due_ms)
where case_key in (select case_key from dbml_changed_cases);

insert into dbml_watched_cases (case_key, due_ms)
select c.case_key, c.started_ms
from dbml_changed_cases changed
{{ lookup }} dbml_case_facts c on c.case_key = changed.case_key
where not exists (select 1 from dbml_watched_cases watched where watched.case_key = changed.case_key);
