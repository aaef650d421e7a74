-- Lasting changes in a process's durations. Statistics leave out the cases that started before one.
{% from "history/_profile.sql" import counts_by, refit_every_ms %}
{% set known_runs = "dbml_case_facts where process_key = :process_key and " ~ counts_by(":now_ms") %}
{% set log_net = "ln(" ~ real("past_net_ms") ~ ")" %}

-- name: due
-- Each process has its own two minutes of the day, so that no one tick looks at them all. One with no new run is skipped.
{% macro half_day(ms) %}{{ quotient(ms ~ " + " ~ bigint(remainder("process_key", 720)) ~ " * " ~ 7 * minute_ms, 12 * hour_ms) }}{% endmacro %}
select process_key
from dbml_processes
where profiled_ms is not null and (regime_checked_ms is null or (
    {{ half_day(bigint(":now_ms")) }} <> {{ half_day("regime_checked_ms") }} and profiled_ms > {{ least("regime_checked_ms", ":now_ms") }} - {{ refit_every_ms }}
));

-- name: stored
select
    process_key, regime_started_ms as started_ms, regime_set_by as set_by, regime_overridden_until_ms as overridden_until_ms,
    regime_checked_ms as checked_ms
from dbml_processes;

-- name: days
select local_day, avg({{ log_net }}) as log_net, min(started_ms) as first_started_ms, max(past_ended_ms) as last_ended_ms
from {{ known_runs }} and started_ms >= :from_ms
group by local_day
order by local_day;

-- name: runs
select started_ms, local_day, {{ log_net }} as log_net
from {{ known_runs }} and started_ms between :from_ms and :to_ms
order by started_ms, case_key;

-- name: set
update dbml_processes set regime_started_ms = :started_ms, regime_set_by = :set_by where process_key = :process_key;

-- The first runs after a change looked like outliers.
delete from dbml_case_marks
where reason = 'outlier' and case_key in (
    select case_key from dbml_case_facts where process_key = :process_key and started_ms >= :started_ms
);
{{ run("anomalies/exclusions#queue_process") }}

-- name: checked
{% macro level(from_ms, to_ms) %}(
    select exp(avg({{ log_net }})) from {{ known_runs }}
        and started_ms between regime_started_ms + {{ bigint(from_ms) }} and regime_started_ms + {{ bigint(to_ms) }}
){% endmacro %}
update dbml_processes
set regime_checked_ms = :now_ms,
    regime_usual_ms = {{ level(0, 365 * day_ms) }},
    regime_factor = {{ level(0, 365 * day_ms) }} / {{ level(-91 * day_ms, -1) }}
where process_key = :process_key;

-- name: overrule
update dbml_processes
set regime_overridden_until_ms = (select max(c.started_ms) from dbml_case_facts c where c.process_key = :process_key and :is_dismissed = 1)
where process_key = :process_key;

-- name: list
select * from dbml_regimes order by process;
