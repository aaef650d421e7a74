-- Notes the cases in dbml_changed_cases for the counts and for the next tick. Their facts must be fresh.
{% from "events/_rules.sql" import changed_facts %}
{% set is_changed = "case_key in (select case_key from dbml_changed_cases)" %}
{% set always_due = -4000000000000000000 %}
{{ run("structure/counts#forget", cases="dbml_changed_cases") }}

insert into dbml_traced_cases (case_key, process_key)
select c.case_key, c.process_key
from {{ changed_facts() }}
where c.state = 'finished';

update dbml_case_queue set due_ms = {{ always_due }} where consumer = 'next_step' and {{ is_changed }};
{{ run("structure/follow#add_cases") }}
