-- Queues the changed cases for the next tick to judge. Their facts must be fresh.
{% from "events/_rules.sql" import changed_facts %}
update dbml_case_queue
set due_ms = coalesce((select c.started_ms from dbml_case_facts c where c.case_key = dbml_case_queue.case_key), due_ms)
where consumer = 'flags' and case_key in (select case_key from dbml_changed_cases);

insert into dbml_case_queue (consumer, case_key, due_ms)
select 'flags', c.case_key, c.started_ms
from {{ changed_facts() }}
where (select 1 from dbml_case_queue watched where watched.consumer = 'flags' and watched.case_key = c.case_key) is null
order by c.case_key;
