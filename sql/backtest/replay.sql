-- Replays history through the tick's features and model, in work tables alone.
{% from "calibration/_conformal.sql" import pool, residual_columns %}
{% from "calibration/_outcomes.sql" import fill_outcomes %}
{% from "predictions/_columns.sql" import fit_past_profiles, prediction_columns, with_past_profiles %}

-- name: cases
select
    c.case_key, c.started_ms, c.event_count,
    -- A case that never ended is followed for three silent days, the least that a tick waits before giving up.
    coalesce(c.ended_ms, c.last_row_ms + {{ 3 * day_ms }}) as ended_ms
from dbml_case_facts c
-- A case whose events retention has deleted would seem to do nothing from start to end.
where c.event_count > 0 and c.started_ms <= :to_ms and (c.ended_ms is null or c.ended_ms >= :from_ms)
order by c.process_key, c.started_ms, c.case_key;

-- name: log_end
select max(last_row_ms) from dbml_case_facts;

-- name: trim
delete from dbml_work_moments where at_ms < :from_ms or at_ms > :to_ms;

-- name: add_batch
insert into dbml_work_replay {{ select_of("dbml_work_replay") }};

-- name: residuals
{% call fill_outcomes() %}
from dbml_work_replay s
{{ lookup }} dbml_case_facts c on c.case_key = s.case_key
where c.past_ended_ms is not null
{% endcall %}
{{ fill("dbml_work_new_residuals") }}

-- name: read_residuals
select {{ residual_columns }} from dbml_work_new_residuals where model_key <> 0;

-- name: calibrate
{{ analyze("dbml_work_replay") }}
{{ run("backtest/replay#residuals") }}
{% call pool() %}
    select {{ residual_columns }} from dbml_work_new_residuals
    union all
    select {{ residual_columns }} from dbml_residuals where model_key = :model_key and is_from_training = 1
{% endcall %}
{% for table in ["points", "factors", "scores"] %}
{{ fill("dbml_work_replay_" ~ table) }}
{% endfor %}

-- name: errors
select
    p.process,
    count(distinct s.case_key) as case_count,
    count(*) as prediction_count,
    avg({{ seconds("abs(s.remaining_ms - s.actual_ms)") }}) as mae_seconds,
    avg({{ seconds("abs(s.statistics_ms - s.actual_ms)") }}) as statistics_mae_seconds,
    avg({{ seconds("abs(s.baseline_ms - s.actual_ms)") }}) as baseline_mae_seconds,
    avg({{ real("case when s.actual_ms between s.low_ms and s.high_ms then 1 else 0 end") }}) as coverage
from dbml_work_replay_scores s
join dbml_processes p on p.process_key = s.process_key
where s.actual_ms is not null and s.remaining_ms is not null
group by p.process
order by p.process;

-- name: case_errors
select
    case_key,
    count(*) as prediction_count,
    sum({{ seconds("abs(remaining_ms - actual_ms)") }}) as error_seconds,
    sum({{ seconds("abs(statistics_ms - actual_ms)") }}) as statistics_error_seconds
from dbml_work_replay
where actual_ms is not null and remaining_ms is not null
group by case_key
order by case_key;

-- name: profiles
{{ fit_past_profiles("dbml_work_replay_scores") }}

-- name: predictions
select
    {{ prediction_columns() }},
    0 as is_stale,
    {{ seconds("s.usual_ms") }} as usual_seconds,
    s.event_number,
    {{ seconds("s.elapsed_ms") }} as elapsed_seconds,
    {{ seconds("s.actual_ms") }} as actual_remaining_seconds,
    {{ seconds("s.baseline_ms") }} as baseline_remaining_seconds,
    {{ seconds("s.statistics_ms") }} as statistics_remaining_seconds
from ({{ with_past_profiles("dbml_work_replay_scores") }}) s
join dbml_case_keys k on k.case_key = s.case_key
join dbml_processes p on p.process_key = k.process_key
order by p.process, s.started_ms, k.case_id, s.scored_ms, s.event_number;
