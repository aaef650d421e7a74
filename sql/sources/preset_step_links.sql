-- The dependencies between steps that presets have given.
select p.process, a.activity, parent.activity as parent
from dbml_step_links l
join dbml_processes p on p.process_key = l.process_key
join dbml_activities a on a.activity_key = l.activity_key
join dbml_activities parent on parent.activity_key = l.parent_key
where l.origin = 'preset';
