-- A step may report after its run has ended, by another machine's clock or because nothing waited for it. That would
-- reopen the case for good, so the run's own end moves to its last step's. A run that starts again is left open.
{% macro last_work() -%}
(
    select max(w.occurred_ms) from dbml_events w
    where w.case_key = dbml_events.case_key and w.event_type in ('start', 'complete') and w.activity_key <> 0
)
{%- endmacro %}
update dbml_events
set occurred_ms = {{ last_work() }}
where case_key in (
        select changed.case_key
        from dbml_changed_cases changed
        {{ lookup }} dbml_case_keys k on k.case_key = changed.case_key
        {{ lookup }} dbml_run_tree t on t.run_id = k.case_id
    )
    and event_type in ('case_end', 'case_failed')
    and occurred_ms < {{ last_work() }}
    and not exists (
        select 1 from dbml_events again
        where again.case_key = dbml_events.case_key and again.activity_key = 0 and again.event_type = 'start'
            and again.occurred_ms > dbml_events.occurred_ms
    );
