-- One row per step of each changed case, in hindsight.
-- The past_ columns are cut where the case first finished: the net time before the step, in it and after it.
{% from "events/_rules.sql" import changed_facts, restart_before %}
with attempts as (
    select
        changed.case_key, a.activity_key, a.started_ms, a.outcome, a.row_count,
        -- Closing a case ends the steps that are still active.
        coalesce(a.ended_ms, c.ended_ms) as ended_ms,
        case when gap.case_key is null then coalesce(a.ended_ms, c.ended_ms) - a.started_ms else 0 end as net_ms,
        case when coalesce(a.ended_ms, c.ended_ms) <= c.past_ended_ms then 1 end as is_past
    from {{ changed_facts() }}
    {{ lookup }} dbml_attempts a on a.case_key = c.case_key
    -- A step with no logged start must not be charged with the wait for a restart.
    left join dbml_restart_gaps gap on a.is_start_logged = 0 and gap.case_key = a.case_key and gap.until_ms = a.ended_ms
),
steps as (
    select
        case_key, activity_key,
        min(started_ms) as started_ms,
        case when count(ended_ms) = count(*) then max(ended_ms) end as ended_ms,
        case when count(ended_ms) = count(*) then sum(net_ms) end as net_ms,
        count(*) as attempt_count,
        count(case when outcome = 'error' then 1 end) as error_count,
        sum(case when outcome = 'complete' then row_count end) as row_count,
        max(is_past * ended_ms) as past_ended_ms,
        sum(is_past * net_ms) as past_net_ms,
        sum(case when outcome = 'error' then is_past else 0 * is_past end) as past_error_count,
        sum(case when outcome = 'complete' then is_past * row_count end) as past_row_count
    from attempts
    group by case_key, activity_key
)
{% macro net_time_at(ms) -%}
({{ ms }} - c.started_ms - case when c.restart_ms = 0 then 0 else {{ restart_before("c.case_key", ms, "c.past_ended_ms") }} end)
{%- endmacro %}
select
    s.case_key, s.activity_key, s.started_ms, s.ended_ms, s.net_ms, s.attempt_count, s.error_count, s.row_count,
    case when s.past_ended_ms is not null then {{ net_time_at("s.started_ms") }} end as past_before_ms,
    s.past_net_ms,
    c.past_net_ms - {{ net_time_at("s.past_ended_ms") }} as past_after_ms,
    s.past_error_count,
    s.past_row_count
from steps s
{{ lookup }} dbml_case_facts c on c.case_key = s.case_key
