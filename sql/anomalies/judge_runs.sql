-- Adds the slow and fast flags of the cases in dbml_work_checks to dbml_work_findings.
{% from "anomalies/_rules.sql" import is_awaiting_retry, least_run_gap_ms, level_runs %}
insert into dbml_work_findings (case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason, is_withdrawn)
-- The open cases of a process share one moment, and so one level.
with earlier_runs as (
    select moment.process_key, moment.until_ms, ln({{ real("past.past_net_ms") }}) - coalesce(w.effect, 0) as log_net
    from (select distinct process_key, until_ms from dbml_work_checks) moment
    {% call join_first_rows(level_runs, "dbml_case_facts", "past", "case_key") %}
        where process_key = moment.process_key and past_ended_ms < moment.until_ms and past_net_ms > 0
        order by past_ended_ms desc, case_key desc
    {% endcall %}
    left join dbml_weekday_effects w on w.process_key = past.process_key and w.weekday = {{ weekday("past.local_day") }}
),
ranked as (
    select
        process_key, until_ms, log_net,
        row_number() over (partition by process_key, until_ms order by log_net) as net_rank,
        count(*) over (partition by process_key, until_ms) as run_count
    from earlier_runs
),
levels as {{ materialized }} (
    select process_key, until_ms, {{ median("log_net", "net_rank", "run_count") }} as log_level
    from ranked
    where run_count >= 5
    group by process_key, until_ms
),
-- A weekday that the process has never run on gets the benefit of the doubt.
compared as {{ materialized }} (
    select
        c.case_key, c.state, c.at_ms, c.until_ms, c.net_ms, n.slow_limit, n.fast_limit,
        exp(levels.log_level + coalesce(w.effect, 0)) as usual_ms,
        ln({{ real(greatest("c.net_ms", 1)) }}) - levels.log_level as log_ratio,
        coalesce(w.high_effect, 0.25) as high_effect,
        coalesce(w.low_effect, -0.25) as low_effect
    from levels
    {{ lookup }} dbml_work_checks c on c.process_key = levels.process_key and c.until_ms = levels.until_ms
    {{ lookup }} dbml_run_norms n on n.process_key = c.process_key
    left join dbml_weekday_effects w on w.process_key = c.process_key and w.weekday = {{ weekday("c.local_day") }}
),
sides as {{ materialized }} (
    select
        c.*, side.kind, flag.flagged_ms, flag.measured,
        case
            when abs(c.net_ms - c.usual_ms) < {{ least_run_gap_ms }} then 0
            when side.kind = 'slow' and c.state in ('running', 'finished') and c.log_ratio - c.high_effect > c.slow_limit then 1
            when side.kind = 'fast' and c.state = 'finished' and c.net_ms > 0 and c.low_effect - c.log_ratio > c.fast_limit then 1
            else 0
        end as is_beyond
    from compared c
    cross join (select 'slow' as kind {{ from_nothing }} union all select 'fast' {{ from_nothing }}) side
    left join dbml_flags flag on flag.case_key = c.case_key and flag.activity_key = 0 and flag.kind = side.kind
),
suspects as {{ materialized }} (
    select
        s.*,
        -- Rows so far against the usual, each step weighted by its usual length.
        case when s.flagged_ms is null or s.state = 'finished' then (
            select sum((n.usual_ms + 1000) * ln((abs(a.row_count) + 1) / (n.usual_rows + 1))) / sum(n.usual_ms + 1000)
            from dbml_attempts a
            {{ lookup }} dbml_step_norms n on n.activity_key = a.activity_key
            where a.case_key = s.case_key and a.ended_ms <= s.until_ms and a.outcome = 'complete'
                and a.row_count is not null and n.usual_rows is not null and n.is_repeated = 0
        ) end as log_volume,
        case when s.flagged_ms is null and s.state = 'running' and {{ is_awaiting_retry("s.case_key", "s.at_ms") }}
            then 1 else 0 end as is_awaiting_retry
    from sides s
    where s.is_beyond = 1 or s.flagged_ms is not null
),
verdicts as (
    select
        s.*,
        case
            when s.is_beyond = 0 or s.is_awaiting_retry = 1 then 0
            when s.kind = 'slow' and s.log_volume > 0.25 and s.log_ratio - s.log_volume <= s.slow_limit then 0
            when s.kind = 'fast' and s.log_volume < -0.25 and s.log_volume - s.log_ratio <= s.fast_limit then 0
            else 1
        end as is_flagged
    from suspects s
)
select
    case_key, 0, kind, coalesce(flagged_ms, at_ms), until_ms, net_ms,
    case kind when 'slow' then net_ms / usual_ms else usual_ms / {{ greatest("net_ms", 1) }} end,
    case state when 'finished' then 'took ' when 'failed' then 'failed after ' else 'has run ' end
        || {{ spoken("net_ms") }} || ', usually ' || {{ spoken("usual_ms") }}
        || case when log_volume > 0.4 then ', with more rows than usual' when log_volume < -0.4 then ', with fewer rows than usual' else '' end,
    -- A flag stands, unless later rows show that the time it was raised on was wrong.
    case when is_flagged = 0 and case kind when 'slow' then measured - net_ms else net_ms - measured end > 0 then 1 else 0 end
from verdicts
where is_flagged = 1 or flagged_ms is not null;
