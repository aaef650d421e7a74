-- One row per sampled run, and per other open case: with no deadline and no dependant, its score says it all.
select
    run_number, process_key, scheduled_ms, case_key, state, start_ms, eta_ms, low_ms, high_ms, deadline_ms,
    miss_probability, trouble_ms, parent_number, root_number, cause_number, waiting_on, reason
from dbml_run_forecasts
union all
select
    -1 - s.case_key, c.process_key, null, s.case_key, s.state, s.started_ms,
    s.scored_ms + s.remaining_ms, s.scored_ms + s.low_ms, s.scored_ms + s.high_ms, null,
    null, case s.state when 'blocked' then {{ least("c.last_row_ms", "s.scored_ms") }} end, null, null, -1 - s.case_key, null, s.reason
from dbml_latest_scores s
join dbml_case_facts c on c.case_key = s.case_key
where s.case_key not in (select case_key from dbml_run_forecasts where case_key is not null)
