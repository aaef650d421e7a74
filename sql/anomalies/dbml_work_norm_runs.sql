-- One row per recent finished run of each process to refit: the latest 100, or up to four weeks of an hourly process.
-- key: process_key, recency
{% from "statistics/_history.sql" import is_comparable %}
with latest_runs as (
    select
        refit.process_key, refit.at_ms, past.case_key, past.local_day, past.past_ended_ms, past.past_net_ms,
        row_number() over (partition by refit.process_key order by past.past_ended_ms desc, past.case_key desc) as recency,
        max(past.past_ended_ms) over (partition by refit.process_key) as latest_ended_ms
    from dbml_work_refits refit
    {% call join_first_rows(700, "dbml_case_facts", "past", "case_key") %}
        where process_key = refit.process_key and past_ended_ms <= refit.at_ms and past_net_ms > 0 and {{ is_comparable }}
        order by past_ended_ms desc, case_key desc
    {% endcall %}
)
select
    process_key, at_ms, case_key, recency, latest_ended_ms, local_day,
    {{ weekday("local_day") }} as weekday,
    ln({{ real("past_net_ms") }}) as log_net
from latest_runs
where recency <= 100 or past_ended_ms > latest_ended_ms - {{ 29 * day_ms }}
