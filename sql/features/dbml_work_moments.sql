-- One row per requested moment at which its case was open. Nothing after event_number may reach a feature.
-- key: case_key, event_number
{% from "events/_rules.sql" import is_closed_at %}
with at_times as {{ materialized }} (
    select
        r.moment_key, r.case_key, r.at_ms,
        (select max(e.occurred_ms) from dbml_clean_events e where e.case_key = r.case_key and e.occurred_ms <= r.at_ms)
            as last_row_ms
    from dbml_work_requests r
    where r.at_ms is not null and not {{ is_closed_at("r.case_key", "r.at_ms") }}
),
moments as (
    select
        t.moment_key, t.case_key, t.at_ms, t.last_row_ms,
        (select max(e.event_number) from dbml_clean_events e where e.case_key = t.case_key and e.occurred_ms = t.last_row_ms)
            as event_number
    from at_times t
    where t.last_row_ms is not null
    union all
    -- An event that shares its moment with the closing, or that reopens the case, still finds the case open.
    select r.moment_key, r.case_key, e.occurred_ms, e.occurred_ms, e.event_number
    from (select distinct case_key from dbml_work_requests where at_ms is null) wanted
    {{ lookup }} dbml_clean_events e on e.case_key = wanted.case_key
    {{ lookup }} dbml_work_requests r on r.case_key = e.case_key and r.event_number = e.event_number
    where e.event_type not in ('case_end', 'case_failed')
        and not ({{ is_closed_at("e.case_key", "e.occurred_ms - 1") }} and {{ is_closed_at("e.case_key", "e.occurred_ms") }})
)
select
    m.moment_key, m.case_key, c.process_key, c.started_ms,
    {{ bigint("m.at_ms") }} as at_ms,
    {{ bigint("m.last_row_ms") }} as last_row_ms,
    {{ bigint("m.event_number") }} as event_number,
    -- The process's latest finished run names the history that this moment shares with others.
    {% set latest_run %}(
        select past.case_key from dbml_case_facts past
        where past.process_key = c.process_key and past.past_ended_ms < m.at_ms
        order by past.past_ended_ms desc, past.case_key desc {{ first_rows(1) }}
    ){% endset %}
    {{ bigint(latest_run) }} as history_key
from moments m
{{ lookup }} dbml_case_facts c on c.case_key = m.case_key
