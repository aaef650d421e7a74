-- One row per process and process that it waits for.
select child.process, parent.process as depends_on, d.origin
from dbml_dependency_links d
join dbml_processes child on child.process_key = d.process_key
join dbml_processes parent on parent.process_key = d.parent_key
