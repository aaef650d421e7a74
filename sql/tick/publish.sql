-- Replaces the board with this tick's predictions, and adds them to the history.
{% from "predictions/_columns.sql" import interval_ends, usual_and_reason %}
{% from "history/_profile.sql" import join_profiles %}
{% set columns = "case_key, scored_ms, model_key, state, started_ms, elapsed_ms, remaining_ms, below_ms, above_ms, baseline_ms" %}

delete from dbml_latest_scores;
insert into dbml_latest_scores ({{ columns }}, usual_ms, reason, low_ms, high_ms)
select s.{{ columns | replace(", ", ", s.") }}, {{ usual_and_reason() }}, {{ interval_ends("s", "own", "overall") }}
from dbml_work_estimates s
{{ join_profiles("s.process_key", "s.local_day", "s.timed_activity_key") }}
left join dbml_calibration own on own.model_key = s.model_key and own.process_key = s.process_key
left join dbml_calibration overall on overall.model_key = s.model_key and overall.process_key = 0;

insert into dbml_silent_cases (case_key, state)
select s.case_key, 'blocked'
from dbml_latest_scores s
{{ lookup }} dbml_case_facts c on c.case_key = s.case_key
where s.state = 'blocked' and c.state = 'running' and c.last_row_ms <= s.scored_ms;

insert into dbml_scores ({{ columns }}, usual_ms, low_ms, high_ms)
select {{ columns }}, usual_ms, low_ms, high_ms from dbml_latest_scores;
