-- Raises the flags of a tick, as of :now_ms. It follows tick/publish, in the same transaction.
{% from "anomalies/_rules.sql" import newly_closed_cases, run_horizon_ms, step_horizon_ms %}
{% from "events/_rules.sql" import restart_before %}
{% set flag_columns = "case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason" %}

-- Undo what the last tick saw with a clock that was ahead. Only the last, because it may be this clock that is wrong.
{% set is_from_ahead = "flagged_ms > :now_ms and flagged_ms = (select success_ms from dbml_job_health where job = 'score')" %}
delete from dbml_flags where {{ is_from_ahead }} and occurred_ms > :now_ms;
update dbml_flags set flagged_ms = :now_ms where {{ is_from_ahead }};

{# History that was loaded at once is judged only near its end. What ended since the last tick always is. #}
{% macro is_recent(horizon_ms) -%}
(closing.closed_ms > p.profiled_ms - {{ horizon_ms }}
    or closing.closed_ms > (select success_ms from dbml_job_health where job = 'score'))
{%- endmacro %}
{{ clear("dbml_work_checks") }}
insert into dbml_work_checks (case_key, process_key, state, local_day, started_ms, at_ms, until_ms, checked_ms, net_ms)
select
    c.case_key, c.process_key, s.state, c.local_day, c.started_ms, s.scored_ms, s.scored_ms,
    coalesce(watched.checked_ms, c.started_ms - 1), s.elapsed_ms
from dbml_latest_scores s
{{ lookup }} dbml_case_facts c on c.case_key = s.case_key
left join dbml_case_queue watched on watched.consumer = 'flags' and watched.case_key = c.case_key
union all
-- A closed case has all its steps judged again, which catches the rows that came out of order.
select
    c.case_key, c.process_key, closing.outcome, c.local_day, c.started_ms, {{ bigint(":now_ms") }}, closing.closed_ms,
    case when {{ is_recent(step_horizon_ms) }} then c.started_ms - 1 end,
    closing.closed_ms - c.started_ms - {{ restart_before("c.case_key", "closing.closed_ms", ":now_ms") }}
from {{ newly_closed_cases() }}
{{ lookup }} dbml_processes p on p.process_key = c.process_key
where {{ is_recent(run_horizon_ms) }};
delete from dbml_work_checks where not exists (
    select 1 from dbml_profiles run
    where run.process_key = dbml_work_checks.process_key and run.activity_key = 0 and run.weekday = 0 and run.slow_limit is not null
);
{{ analyze("dbml_work_checks") }}

{{ clear("dbml_work_findings") }}
{{ run("anomalies/judge_runs") }}
{{ run("anomalies/judge_steps") }}

delete from dbml_flags
where (case_key, activity_key, kind) in (select case_key, activity_key, kind from dbml_work_findings);
insert into dbml_flags ({{ flag_columns }})
select {{ flag_columns }} from dbml_work_findings where is_withdrawn = 0;

-- Open cases stay watched. One with rows after :now_ms is due again at the first of them.
update dbml_case_queue
set checked_ms = (select max(m.last_row_ms) from dbml_work_moments m where m.case_key = dbml_case_queue.case_key)
where consumer = 'flags' and case_key in (
    select m.case_key
    from dbml_work_moments m
    {{ lookup }} dbml_case_queue watched on watched.consumer = 'flags' and watched.case_key = m.case_key
    where watched.checked_ms is null or watched.checked_ms <> m.last_row_ms
);

{% set next_row_ms %}(
    select min(e.occurred_ms) from dbml_clean_events e
    where e.case_key = dbml_case_queue.case_key and e.occurred_ms > :now_ms
){% endset %}
{% set is_done = "consumer = 'flags' and due_ms <= :now_ms and not exists (select 1 from dbml_latest_scores s where s.case_key = dbml_case_queue.case_key)" %}
delete from dbml_case_queue where {{ is_done }} and {{ next_row_ms }} is null;
update dbml_case_queue set due_ms = {{ next_row_ms }} where {{ is_done }};
