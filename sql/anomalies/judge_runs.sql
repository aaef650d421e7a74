-- Adds the slow and fast flags of the cases in dbml_work_checks to dbml_work_findings.
{% from "anomalies/_rules.sql" import is_awaiting_retry, least_run_gap_ms %}
{% from "history/_profile.sql" import from_log, latest_runs, log_time %}
insert into dbml_work_findings (case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason, is_withdrawn)
-- Runs are judged against the profile, which says what is usual now. Where several have ended since, as in a load of
-- history, the runs before each say what was usual then.
with usual as {{ materialized }} (
    select
        c.case_key, c.process_key, c.state, c.at_ms, c.until_ms, c.net_ms, p.profiled_ms, run.slow_limit, run.fast_limit,
        case when own.recency > 3 and c.until_ms < p.profiled_ms then {{ from_log("own.log_expected") }} else run.usual_ms end as usual_ms
    from dbml_work_checks c
    {{ lookup }} dbml_processes p on p.process_key = c.process_key
    {{ lookup }} dbml_profiles run on run.process_key = c.process_key and run.activity_key = 0 and run.weekday = {{ weekday("c.local_day") }}
    left join dbml_work_expected_runs own on own.case_key = c.case_key
    left join (select process_key, min(started_ms) as started_ms from dbml_work_expected_runs group by process_key) oldest
        on oldest.process_key = c.process_key
    where c.until_ms >= coalesce(oldest.started_ms, c.until_ms)
),
compared as (
    select usual.*, {{ log_time(greatest("net_ms", 0)) }} - {{ log_time("usual_ms") }} as log_ratio from usual
),
sides as {{ materialized }} (
    select
        c.*, side.kind, flag.flagged_ms, flag.measured,
        case
            when abs(c.net_ms - c.usual_ms) < {{ least_run_gap_ms }} then 0
            when side.kind = 'slow' and c.state in ('running', 'finished') and c.log_ratio > c.slow_limit then 1
            when side.kind = 'fast' and c.state = 'finished' and c.net_ms > 0 and -c.log_ratio > c.fast_limit then 1
            else 0
        end as is_beyond
    from compared c
    cross join (select 'slow' as kind {{ from_nothing }} union all select 'fast' {{ from_nothing }}) side
    left join dbml_flags flag on flag.case_key = c.case_key and flag.activity_key = 0 and flag.kind = side.kind
),
-- A busy process may change between two fits. Once most of its latest runs have been as far off, the next is no news.
{% set log_past = log_time("past.past_net_ms") %}
repeats as {{ materialized }} (
    select s.case_key
    from (select * from sides where is_beyond = 1 and flagged_ms is null) s
    {% call join_first_rows(latest_runs, "dbml_case_facts", "past", "case_key") %}
        where process_key = s.process_key and past_ended_ms > s.profiled_ms and past_ended_ms < s.until_ms
        order by past_ended_ms desc, case_key desc
    {% endcall %}
    where {{ log_past }} - {{ log_time("s.usual_ms") }} not between -s.fast_limit and s.slow_limit
        and {{ log_time(greatest("s.net_ms", 0)) }} - {{ log_past }} between -s.fast_limit and s.slow_limit
    group by s.case_key
    having 2 * count(*) > {{ latest_runs }}
),
suspects as {{ materialized }} (
    select
        s.*,
        -- Rows so far against the usual, each step weighted by its usual length.
        case when s.flagged_ms is null or s.state = 'finished' then (
            select sum((n.usual_ms + 1000) * ln((abs(a.row_count) + 1) / (n.usual_rows + 1))) / sum(n.usual_ms + 1000)
            from dbml_attempts a
            {{ lookup }} dbml_profiles n on n.process_key = s.process_key and n.activity_key = a.activity_key and n.weekday = 0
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
            when s.is_beyond = 0 or s.is_awaiting_retry = 1 or s.case_key in (select case_key from repeats) then 0
            when s.kind = 'slow' and s.log_volume > 0.25 and s.log_ratio - s.log_volume <= s.slow_limit then 0
            when s.kind = 'fast' and s.log_volume < -0.25 and s.log_volume - s.log_ratio <= s.fast_limit then 0
            else 1
        end as is_flagged
    from suspects s
)
select
    case_key, 0, kind, coalesce(flagged_ms, at_ms), until_ms, net_ms,
    case kind when 'slow' then {{ real("net_ms") }} / {{ greatest("usual_ms", 1) }} else {{ real("usual_ms") }} / {{ greatest("net_ms", 1) }} end,
    case state when 'finished' then 'took ' when 'failed' then 'failed after ' else 'has run ' end
        || {{ spoken("net_ms") }} || ', usually ' || {{ spoken("usual_ms") }}
        || case when log_volume > 0.4 then ', with more rows than usual' when log_volume < -0.4 then ', with fewer rows than usual' else '' end,
    -- A flag stands, unless later rows show that the time it was raised on was wrong.
    case when is_flagged = 0 and case kind when 'slow' then measured - net_ms else net_ms - measured end > 0 then 1 else 0 end
from verdicts
where is_flagged = 1 or flagged_ms is not null;
