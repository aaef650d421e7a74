-- Recomputes the statistics of the queued days, and of every day where a process is queued with none.
{% from "statistics/_days.sql" import changed_days %}
{% set is_of_changed_process = "process_key in " ~ queued_processes("statistics") %}
{% set whole_processes = "(select distinct process_key from dbml_process_queue where consumer = 'statistics' and from_ms is null)" %}
{{ analyze("dbml_process_queue") }}
update dbml_processes set profiled_ms = null where process_key in {{ whole_processes }};
delete from dbml_day_facts where process_key in {{ whole_processes }};
insert into dbml_process_queue (consumer, process_key, from_ms)
select distinct 'statistics', c.process_key, {{ bigint("c.local_day") }} * {{ day_ms }}
from {{ whole_processes }} changed
{{ lookup }} dbml_case_facts c on c.process_key = changed.process_key;

{{ analyze("dbml_process_queue") }}
delete from dbml_day_facts where (process_key, local_day) in ({{ changed_days }});
insert into dbml_day_facts select * from dbml_logic_day_facts;

{{ fill("dbml_work_hung_limits") }}
update dbml_processes
set hung_after_ms = (select hung.hung_after_ms from dbml_work_hung_limits hung where hung.process_key = dbml_processes.process_key)
where {{ is_of_changed_process }};

delete from dbml_weekday_facts where {{ is_of_changed_process }};
insert into dbml_weekday_facts select * from dbml_logic_weekday_facts;
delete from dbml_process_queue where consumer = 'statistics';
