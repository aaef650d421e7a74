-- One row per process and process that it waits for. Learned ones carry their evidence, from its latest 90 runs.
{% from "schedules/_rules.sql" import link_origin %}
select child.process, parent.process as depends_on, cast({{ link_origin("d") }} as varchar(64)) as origin, d.support, d.last_share
from dbml_dependency_links d
join dbml_processes child on child.process_key = d.process_key
join dbml_processes parent on parent.process_key = d.parent_key
