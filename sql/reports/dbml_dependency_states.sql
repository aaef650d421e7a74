-- One row per dependency, with what it means for the dependant's next run, as of the latest tick.
{% from "schedules/_rules.sql" import link_origin %}
select
    child.process,
    parent.process as depends_on,
    cast({{ link_origin("d") }} as varchar(64)) as origin,
    case when critical.process_key = d.parent_key then 1 else 0 end as is_critical,
    case
        when child_run.state = 'blocked_upstream' and parent_run.state in ('blocked', 'failed', 'abandoned', 'blocked_upstream')
        then 1 else 0
    end as is_blocked,
    d.support,
    d.last_share
from dbml_dependency_links d
join dbml_processes child on child.process_key = d.process_key
join dbml_processes parent on parent.process_key = d.parent_key
left join dbml_next_runs child_run on child_run.process_key = d.process_key
left join dbml_next_runs parent_run on parent_run.process_key = d.parent_key
left join dbml_run_forecasts critical on critical.run_number = child_run.parent_number
