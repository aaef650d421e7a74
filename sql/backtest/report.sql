-- What the backtest report shows. The first three blocks read the last replay.
{% set judged = "dbml_work_replay_scores s where s.actual_ms is not null and s.remaining_ms is not null" %}
{% from "events/_rules.sql" import net_time_left %}

-- name: errors
-- Sums, so that they can be pooled by process or by prefix length.
select p.process, sums.*
from (
    select
        s.process_key, s.event_number, count(*) as prediction_count,
        {% for name, column in [("model", "remaining_ms"), ("statistics", "statistics_ms"), ("baseline", "baseline_ms")] %}
        {% set miss = seconds("s." ~ column ~ " - s.actual_ms") %}
        sum(abs({{ miss }})) as {{ name }}_absolute,
        sum({{ miss }} * {{ miss }}) as {{ name }}_squared,
        {% endfor %}
        sum(case when s.actual_ms between s.low_ms and s.high_ms then 1 else 0 end) as covered_count,
        sum(case when s.actual_ms > s.high_ms then 1 else 0 end) as late_count,
        sum({{ seconds("s.high_ms - s.low_ms") }}) as width_seconds
    from {{ judged }}
    group by s.process_key, s.event_number
) sums
join dbml_processes p on p.process_key = sums.process_key;

-- name: case_count
select count(distinct s.case_key) from {{ judged }};

-- name: points
select predicted_seconds, actual_seconds, is_covered
from (
    select
        {{ seconds("s.remaining_ms") }} as predicted_seconds,
        {{ seconds("s.actual_ms") }} as actual_seconds,
        case when s.actual_ms between s.low_ms and s.high_ms then 1 else 0 end as is_covered,
        row_number() over (order by s.case_key, s.scored_ms, s.event_number) as point_number
    from {{ judged }}
) numbered
where {{ remainder("point_number", bigint(":stride")) }} = 0;

-- name: outcomes
-- Of the batch being replayed.
select
    m.moment_key, m.case_key, m.event_number as seen_number,
    {{ net_time_left("m.case_key", "m.at_ms", "c.ended_ms") }} as remaining_ms
from dbml_work_moments m
{{ lookup }} dbml_case_facts c on c.case_key = m.case_key
where c.state = 'finished';

-- name: runs
-- One row per process and local hour in which normal runs started, over all history up to the backtest's end.
select p.process, hours.local_hour, count(*) as run_count, sum({{ seconds("hours.net_ms") }}) as total_seconds
from (
    select c.process_key, c.net_ms, floor({{ real(local_ms("c.started_ms")) }} / {{ hour_ms }}) as local_hour
    from dbml_judged_cases c
    where c.state = 'finished' and c.excluded_reason is null and c.ended_ms <= :to_ms
) hours
join dbml_processes p on p.process_key = hours.process_key
group by p.process, hours.local_hour;
