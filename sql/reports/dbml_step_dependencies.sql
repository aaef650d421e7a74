-- One row per step and step that it waits for. Learned ones carry their evidence, from the process's latest 50 runs.
select p.process, step.activity, parent.activity as depends_on, d.origin, d.support, d.last_share
from dbml_step_links d
join dbml_processes p on p.process_key = d.process_key
join dbml_activities step on step.activity_key = d.activity_key
join dbml_activities parent on parent.activity_key = d.parent_key
