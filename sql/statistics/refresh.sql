-- Recomputes the statistics of the processes in dbml_changed_processes.
{{ analyze("dbml_changed_processes") }}
{% for cache in ["hung_limits", "weekday_facts"] %}
delete from dbml_{{ cache }} where process_key in (select process_key from dbml_changed_processes);
insert into dbml_{{ cache }} select * from dbml_logic_{{ cache }};
{% endfor %}
delete from dbml_changed_processes;
