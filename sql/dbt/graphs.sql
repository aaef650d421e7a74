-- The newest graph of each dbt project, and the steps that it is laid over.

-- name: make_room
delete from dbml_dbt_graphs where project = :project and generated_ms <= :generated_ms;
select count(*) from dbml_dbt_graphs where project = :project;

-- name: add
insert into dbml_dbt_graphs (project, generated_ms, parents) values (:project, :generated_ms, :parents);

-- name: all
select parents from dbml_dbt_graphs order by generated_ms desc, project;

-- name: steps
select p.process, a.activity
from (select distinct process from dbml_dbt_invocations) i
{{ lookup }} dbml_processes p on p.process = i.process
{{ lookup }} dbml_activities a on a.process_key = p.process_key;
