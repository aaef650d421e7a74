-- One row per profile and finished run that counts: the latest 100 to start, or up to four weeks of a busy process.
-- key: process_key, as_of_ms, recency
{% from "history/_profile.sql" import counted_runs, counts_by, latest_runs, log_time, recent_runs %}
{% set has_finished = "process_key = profile.process_key and " ~ counts_by("profile.as_of_ms") %}
with last_to_end as (
    select
        profile.process_key, profile.as_of_ms, past.past_ended_ms - past.started_ms as gross_ms,
        row_number() over (partition by profile.process_key, profile.as_of_ms order by past.started_ms - past.past_ended_ms) as length_rank,
        count(*) over (partition by profile.process_key, profile.as_of_ms) as run_count
    from (select distinct process_key, as_of_ms from dbml_work_profile_requests) profile
    {% call join_first_rows(counted_runs, "dbml_case_facts", "past", "case_key") %}
        where {{ has_finished }} order by past_ended_ms desc, case_key desc
    {% endcall %}
),
-- Nine runs in ten end within the span.
spans as {{ materialized }} (
    select process_key, as_of_ms, coalesce(max(case when length_rank > 1 and 10 * length_rank > run_count then gross_ms end), 0) as span_ms
    from last_to_end
    group by process_key, as_of_ms
),
-- Where cases take days, the last to end are stragglers, and of the last to start only the quick ones have ended.
-- So runs go by their starts, and count once most of those that started with them have had the time to end.
settled as (
    select
        profile.process_key, profile.as_of_ms, profile.span_ms, past.case_key, past.started_ms, past.local_day, past.past_net_ms,
        {% set in_order = "partition by profile.process_key, profile.as_of_ms order by past.started_ms desc, past.case_key desc" %}
        row_number() over ({{ in_order }}) as recency,
        first_value(past.started_ms) over ({{ in_order }}) as newest_ms
    from spans profile
    {% call join_first_rows(700, "dbml_case_facts", "past", "case_key") %}
        where started_ms <= {{ least("profile.as_of_ms", "profile.as_of_ms + " ~ day_ms ~ " - profile.span_ms") }}
            and {{ has_finished | replace("past_ended_ms", "past_ended_ms + 0") }}
        order by started_ms desc, case_key desc
    {% endcall %}
)
{# Cases that were open together are equally recent. #}
{% macro is_among(run_count) %}(s.recency <= {{ run_count }} or s.started_ms > s.newest_ms - s.span_ms){% endmacro %}
select
    s.process_key, s.as_of_ms, s.case_key, s.recency, s.started_ms, s.local_day,
    {{ weekday("s.local_day") }} as weekday,
    {{ log_time("s.past_net_ms") }} as log_net,
    case when {{ is_among(recent_runs) }} then 1 else 0 end as is_recent,
    case when {{ is_among(latest_runs) }} then 1 else 0 end as is_latest,
    -- A change that was detected, and not declared, is hindsight. The latest runs show it soon enough.
    case when p.regime_set_by = 'user' and p.regime_started_ms between s.started_ms + 1 and s.newest_ms then 0 else 1 end as is_current
from settled s
{{ lookup }} dbml_processes p on p.process_key = s.process_key
where {{ is_among(counted_runs) }} or s.started_ms > s.newest_ms - {{ bigint(29 * day_ms) }}
