-- What a drift check of the remaining-time model reads.
{% from "history/_profile.sql" import counts_by %}

-- name: latest_outcome
select max(ended_ms) from dbml_case_facts where ended_ms <= :now_ms;

-- name: cases
-- A case belongs to the week in which it finished. By their starts, the latest cases would all be short ones.
select case_key, started_ms, past_ended_ms as ended_ms
from dbml_case_facts
where ended_ms > :from_ms and past_ended_ms > :from_ms and {{ counts_by(":until_ms") }}
order by case_key;

-- name: live_errors
select ended_ms as known_ms, model_key, error_ms / 1000 as error_sum, prediction_count
from dbml_case_errors
where ended_ms > :from_ms and ended_ms <= :until_ms;
