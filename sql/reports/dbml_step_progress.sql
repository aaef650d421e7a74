-- One row per step, beside what is usual for it now on that weekday. A case that was open at the latest tick
-- also has a row for each step that most of its process's runs have, and that it has not begun.
{% from "reports/_steps.sql" import has_failed %}
{% from "history/_profile.sql" import join_profiles, on_weekday %}
{% macro step_columns(started_ms, ended_ms) %}
    p.process,
    k.case_id,
    a.activity,
    {{ utc_time(started_ms) }} as started_at,
    {{ utc_time(ended_ms) }} as ended_at,
    {{ seconds(on_weekday("usual_ms")) }} as usual_seconds,
    {{ seconds(on_weekday("usual_before_ms", 1)) }} as usual_start_seconds,
    step.usual_rows as usual_row_count,
    {{ local_time(started_ms) }} as started_local,
    k.case_key,
{% endmacro %}
select
    {{ step_columns("s.started_ms", "s.ended_ms") }}
    case when s.ended_ms is null then 'running' when {{ has_failed("s") }} then 'failed' else 'finished' end as state,
    {% set so_far_ms %}(
        select sum(coalesce(tried.ended_ms, {{ greatest("tick.scored_ms", "tried.started_ms") }}) - tried.started_ms)
        from dbml_attempts tried
        join dbml_latest_scores tick on tick.case_key = tried.case_key
        where tried.case_key = s.case_key and tried.activity_key = s.activity_key
    ){% endset %}
    {{ seconds("coalesce(s.net_ms, " ~ so_far_ms ~ ")") }} as net_seconds,
    s.attempt_count,
    s.error_count,
    s.row_count,
    (select count(*) from dbml_flags flag where flag.case_key = s.case_key and flag.activity_key = s.activity_key) as flag_count
from dbml_step_facts s
join dbml_case_keys k on k.case_key = s.case_key
join dbml_processes p on p.process_key = k.process_key
join dbml_activities a on a.activity_key = s.activity_key
join dbml_case_facts c on c.case_key = s.case_key
{{ join_profiles("k.process_key", "c.local_day", "s.activity_key") }}
union all
select
    {{ step_columns(bigint("null"), bigint("null")) }}
    'to_come', {{ real("null") }}, 0, 0, {{ bigint("null") }},
    (select count(*) from dbml_flags flag where flag.case_key = k.case_key and flag.activity_key = step.activity_key)
from dbml_latest_scores open_case
join dbml_case_keys k on k.case_key = open_case.case_key
join dbml_processes p on p.process_key = k.process_key
join dbml_case_facts c on c.case_key = k.case_key
join dbml_profiles step on step.process_key = k.process_key and step.activity_key > 0 and step.run_share >= 0.5
left join dbml_profiles run on run.process_key = k.process_key and run.activity_key = 0 and run.weekday = {{ weekday("c.local_day") }}
join dbml_activities a on a.activity_key = step.activity_key
where not exists (select 1 from dbml_step_facts s where s.case_key = k.case_key and s.activity_key = step.activity_key)
