-- One row per case: its facts, the tick's verdict on a long silence, and why it stays out of statistics, if it does.
select
    c.case_key,
    c.process_key,
    coalesce(silent.state, c.state) as state,
    c.started_ms,
    c.ended_ms,
    c.local_day,
    c.restart_ms,
    c.net_ms,
    c.error_count,
    c.warning_count,
    {% set reason %}case
        when c.state = 'failed' then 'failed'
        when c.net_ms = 0 then 'zero_length'
        when c.net_ms > hung.hung_after_ms or silent.state = 'abandoned' then 'hung'
        else (select min(mark.reason) from dbml_case_marks mark where mark.case_key = c.case_key)
    end{% endset %}
    {{ text(reason) }} as excluded_reason
from dbml_case_facts c
left join dbml_hung_limits hung on hung.process_key = c.process_key
left join dbml_silent_cases silent on silent.case_key = c.case_key
