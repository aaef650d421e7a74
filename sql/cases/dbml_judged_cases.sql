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
    {# After a lasting slowdown, what the old runs would call hung may be the new normal. #}
    {% set is_new_normal = "c.started_ms >= p.regime_started_ms and c.net_ms <= 10 * p.regime_usual_ms" %}
    {# Marks rank by the alphabet: by_user, kept, manual, outlier. #}
    {% set first_mark = "(select min(mark.reason) from dbml_case_marks mark where mark.case_key = c.case_key)" %}
    {% set reason %}case
        when c.state = 'failed' then 'failed'
        when c.lost_row_count > 0 then 'lost_row'
        when {{ first_mark }} in ('by_user', 'kept') then nullif({{ first_mark }}, 'kept')
        when c.net_ms = 0 then 'zero_length'
        when silent.state = 'abandoned' then 'hung'
        when c.net_ms > p.hung_after_ms and case when {{ is_new_normal }} then 1 else 0 end = 0 then 'hung'
        when c.started_ms < p.regime_started_ms then 'old_regime'
        else {{ first_mark }}
    end{% endset %}
    {{ text(reason) }} as excluded_reason
from dbml_case_facts c
left join dbml_processes p on p.process_key = c.process_key
left join dbml_silent_cases silent on silent.case_key = c.case_key
