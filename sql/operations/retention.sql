-- Each block does one small batch, so that no tick waits long for the writer lock.
{% set scores_per_batch = 5000 %}
{% set cases_per_batch = 200 %}

-- name: next_batch_end
select max(scored_ms)
from (
    select scored_ms from dbml_scores
    where scored_ms > coalesce((select thinned_until_ms from dbml_state), -4000000000000000000) and scored_ms < :before_ms
    order by scored_ms {{ first_rows(scores_per_batch) }}
) batch;

-- name: thin
-- A case keeps its first prediction of each hour, and after its first day, of each day.
{% set period = "case when dbml_scores.scored_ms - dbml_scores.started_ms < " ~ day_ms ~ " then " ~ hour_ms ~ " else " ~ day_ms ~ " end" %}
delete from dbml_scores
where scored_ms > coalesce((select thinned_until_ms from dbml_state), -4000000000000000000) and scored_ms <= :until_ms
    and exists (
        select 1 from dbml_scores earlier
        where earlier.case_key = dbml_scores.case_key and earlier.scored_ms < dbml_scores.scored_ms
            and earlier.scored_ms >= dbml_scores.scored_ms - {{ remainder("dbml_scores.scored_ms", period) }}
    );
{{ run("forecast/history#thin") }}
update dbml_state set thinned_until_ms = :until_ms;

-- name: delete_events
-- A case loses all its events at once, and keeps its own row and its steps. With no past_ended_ms, nothing learns from it.
{% set is_expired = "case_key in (select case_key from dbml_work_expired_cases)" %}
{{ clear("dbml_work_expired_cases") }}
insert into dbml_work_expired_cases
select case_key from dbml_case_facts
where ended_ms < :before_ms and last_row_ms < :before_ms and event_count > 0
    and case_key not in (select case_key from dbml_changed_cases)
{{ first_rows(cases_per_batch) }};
{{ analyze("dbml_work_expired_cases") }}
{{ run("structure/counts#forget", cases="dbml_work_expired_cases") }}
{% for table in ["dbml_events", "dbml_clean_events", "dbml_attempts"] %}
delete from {{ table }} where {{ is_expired }};
{% endfor %}
update dbml_case_facts set event_count = 0, past_ended_ms = null, past_net_ms = null where {{ is_expired }};
