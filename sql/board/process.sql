-- What `dbml status PROCESS` shows.

-- name: names
select process, process_key from dbml_processes;

-- name: schedule
select calendar, deadline, timezone, waits_for_file, origin from dbml_schedules where process = :process;

-- name: dependencies
select process, depends_on from dbml_dependencies where :process in (process, depends_on) order by process, depends_on;

-- name: forecast
-- The process's own rows, and every row that is on some critical path.
select
    f.run_number, f.parent_number, f.case_key, p.process, k.case_id, f.state, f.miss_probability, f.waiting_on, f.reason,
    holder.process as waiting_on_process,
    {{ seconds("f.deadline_ms - f.eta_ms") }} as slack_seconds,
    {% for name, column in [("scheduled", "scheduled"), ("expected_start", "start"), ("eta", "eta"), ("eta_low", "low"), ("eta_high", "high"), ("deadline", "deadline")] %}
    {{ utc_time("f." ~ column ~ "_ms") }} as {{ name }}_at{{ "," if not loop.last }}
    {% endfor %}
from dbml_forecast_rows f
join dbml_processes p on p.process_key = f.process_key
left join dbml_case_keys k on k.case_key = f.case_key
left join dbml_run_forecasts root on root.run_number = f.root_number
left join dbml_processes holder on holder.process_key = root.process_key
where p.process = :process or f.run_number in (select parent_number from dbml_run_forecasts)
order by coalesce(f.scheduled_ms, f.start_ms), f.run_number;

-- name: recent_outcomes
select outcome, count(*) as run_count
from (
    select outcome from dbml_runs where process = :process and outcome <> 'pending' order by scheduled_at desc {{ first_rows(30) }}
) recent
group by outcome
order by count(*) desc, outcome;
