-- Fits what is usual for each activity of the processes in dbml_work_refits, and by how much it may overrun.
{% from "anomalies/_rules.sql" import least_step_ratio, log_time, pace, step_runs %}
{{ fill("dbml_work_usual_steps") }}

delete from dbml_step_norms where process_key in (select process_key from dbml_work_refits);
insert into dbml_step_norms (
    activity_key, process_key, presence, usual_ms, usual_before_ms, usual_rows, is_repeated, follows_pace, overrun_ratio
)
with residuals as {{ materialized }} (
    select
        s.activity_key,
        {{ log_time("s.past_net_ms") }} - {{ log_time("n.usual_ms") }} as residual,
        ln({{ pace("s.past_before_ms", "n") }}) as log_pace
    from dbml_work_norm_runs run
    {{ lookup }} dbml_step_facts s on s.case_key = run.case_key
    {{ lookup }} dbml_work_usual_steps n on n.activity_key = s.activity_key
    where run.recency <= {{ step_runs }} and s.past_net_ms is not null
),
{# A standard deviation that one wild run cannot inflate. #}
{% macro spread(value) %}1.35 * (sum(abs({{ value }})) - max(abs({{ value }}))) / (count(*) - 1){% endmacro %}
spreads as (
    select activity_key, {{ spread("residual") }} as plain_spread, {{ spread("residual - log_pace") }} as paced_spread
    from residuals
    group by activity_key
)
{# A case's false alarms are shared out among its steps by their length, so a small step needs more evidence. #}
{% set deviations = "(1.8 + 0.3 * ln(sum(n.usual_ms + 1000) over (partition by n.process_key) / (n.usual_ms + 1000))) * (1 + 3.0 / n.run_count)" %}
select
    n.activity_key, n.process_key,
    {{ real("n.run_count") }} / {{ least("process.run_count", step_runs) }},
    n.usual_ms, n.usual_before_ms, n.usual_rows, n.is_repeated,
    case when s.paced_spread < s.plain_spread then 1 else 0 end,
    {{ greatest(least_step_ratio, "exp(" ~ deviations ~ " * " ~ least("s.plain_spread", "s.paced_spread") ~ ")") }}
from spreads s
{{ lookup }} dbml_work_usual_steps n on n.activity_key = s.activity_key
{{ lookup }} dbml_run_norms process on process.process_key = n.process_key;
{{ analyze_if_grown("dbml_step_norms") }}
