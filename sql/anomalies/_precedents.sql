{% from "anomalies/_rules.sql" import brief_step_ms, least_runs %}
{% from "history/_profile.sql" import recent_runs %}
{% from "events/_rules.sql" import is_closed_at %}

{% set is_brief_skip = "kind = 'skipped_step' and usual < " ~ brief_step_ms %}

{#
A profile has one usual time for a step, which may have two. So each new row of dbml_work_step_suspects is held against the latest runs, and
kept only if the like has happened in about one in twenty at most. Gives its `columns`, run_count and unlike_count.
#}
{% macro unprecedented_suspects(columns) -%}
{% set suspect_and_day %}
    s.{{ columns | replace(", ", ", s.") }},
    {{ remainder("abs(past.local_day - s.local_day)", 7) }} as days_apart,
    {{ weekday("past.local_day") }} as weekday,
    past.local_day
{% endset %}
{# What always happens on some weekday is routine: it excuses that weekday, and no other. #}
{% set is_routine = "alike_count = run_count and day_count >= 2" %}
select {{ columns }}, sum(run_count) as run_count, sum(run_count - alike_count) as unlike_count
from (
    select
        {{ columns }}, min(days_apart) as days_apart, count(distinct local_day) as day_count,
        count(*) as run_count, sum(is_alike) as alike_count
    from (
        {# A step with a second, slower speed, such as a cold cache gives, takes a longer memory to recognise. #}
        {% for kinds, run_count in [("= 'step_overrun'", 2 * recent_runs), ("<> 'step_overrun'", recent_runs)] %}
        select
            {{ suspect_and_day }},
            case
                when s.kind = 'step_overrun' and 1.1 * step.past_net_ms >= s.measured then 1
                when s.kind = 'few_rows' and step.past_row_count <= 2 * s.measured then 1
                when s.kind = 'skipped_step' and step.past_net_ms is null then 1
                else 0
            end as is_alike
        from dbml_work_step_suspects s
        {% call join_first_rows(run_count, "dbml_case_facts", "past", "case_key") %}
            where process_key = s.process_key and past_ended_ms < s.until_ms
            order by past_ended_ms desc, case_key desc
        {% endcall %}
        left join dbml_step_facts step on step.case_key = past.case_key and step.activity_key = s.activity_key
        where s.flagged_ms is null and s.kind {{ kinds }}
        union all
        {% endfor %}
        -- A step that was as slow but succeeded is a precedent, even if its run went on to fail.
        select {{ suspect_and_day }}, 1
        from dbml_work_step_suspects s
        {% call join_first_rows(2 * recent_runs, "dbml_case_facts", "past", "case_key") %}
            where process_key = s.process_key and started_ms < s.started_ms
            order by started_ms desc, case_key desc
        {% endcall %}
        where s.flagged_ms is null and s.kind = 'step_overrun'
            and (past.past_ended_ms is null or past.past_ended_ms >= s.until_ms)
            and {{ is_closed_at("past.case_key", "s.until_ms") }}
            and exists (
                select 1 from dbml_attempts a
                where a.case_key = past.case_key and a.activity_key = s.activity_key and a.outcome = 'complete'
                    and a.ended_ms < s.until_ms and 1.1 * (a.ended_ms - a.started_ms) >= s.measured
            )
    ) past_steps
    group by {{ columns }}, weekday
) weekdays
group by {{ columns }}
having sum(run_count) >= {{ least_runs }}
    and max(case when days_apart = 0 and alike_count = run_count then 1 else 0 end) = 0
    and sum(case when {{ is_routine }} then 0 else alike_count end)
        <= case when {{ is_brief_skip }} then 0 else (sum(run_count) + 5) / 20.0 end
{%- endmacro %}
