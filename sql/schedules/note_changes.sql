-- Part of the refresh: notes, for each process, from when on its cases must be matched to runs again.
-- A new row in the middle of an open case changes no match.
insert into dbml_process_queue (consumer, process_key, from_ms)
select
    'runs',
    coalesce(c.process_key, matched.process_key),
    min({{ least("coalesce(c.started_ms, matched.started_ms)", "coalesce(matched.started_ms, c.started_ms)") }})
from dbml_changed_cases changed
left join dbml_case_facts c on c.case_key = changed.case_key
left join dbml_case_runs matched on matched.case_key = changed.case_key
where coalesce(c.process_key, matched.process_key) is not null
    and (c.ended_ms is not null or c.case_key is null or matched.case_key is null or c.started_ms <> matched.started_ms)
group by coalesce(c.process_key, matched.process_key);
-- And the earliest end that has changed, which may bear on the dependencies that were learned since.
insert into dbml_process_queue (consumer, process_key, from_ms)
select 'links', process_key, ended_ms
from (
    select min(c.process_key) as process_key, min(c.ended_ms) as ended_ms
    from dbml_changed_cases changed
    {{ lookup }} dbml_case_facts c on c.case_key = changed.case_key
) earliest
where ended_ms < coalesce((select min(from_ms) from dbml_process_queue where consumer = 'links'), ended_ms + 1);
