{# The thresholds of every flag. docs/anomalies.md explains them. #}

{# Nothing is judged against fewer runs. #}
{% set least_runs = 8 %}
{# The limits of a whole run come from at most this many. #}
{% set limit_runs = 200 %}

{# However regular a process is, a smaller difference is worth nobody's time. #}
{% set least_slow_ratio = 1.5 %}
{# Higher, or the return to normal after a few slow runs would be flagged. #}
{% set least_fast_ratio = 2 %}
{% set least_step_ratio = 1.7 %}
{% set least_run_gap_ms = 10000 %}
{% set brief_step_ms = 5000 %}
{% macro least_step_gap(usual_ms, usual_run_ms) -%}
case
    when {{ usual_ms }} < {{ brief_step_ms }} then {{ greatest(60000, "0.05 * " ~ usual_run_ms) }}
    else {{ greatest(15000, "0.005 * " ~ usual_run_ms) }}
end
{%- endmacro %}
{% set few_rows_share = 0.2 %}
{% set least_usual_rows = 20 %}
{% set most_step_flags = 3 %}

{# How far back from its process's latest run a newly loaded case is still judged. #}
{% set run_horizon_ms = 30 * 86400000 %}
{% set step_horizon_ms = 7 * 86400000 %}

{# How much slower than usual a run had gone when it reached a step. #}
{% macro pace(before_ms, usual_before_ms, usual_ms) -%}
{% set ballast = "0.5 * " ~ real(usual_ms) ~ " + 1000" %}
{{ least(3, greatest(0.5, "(" ~ before_ms ~ " + " ~ ballast ~ ") / (" ~ usual_before_ms ~ " + " ~ ballast ~ ")")) }}
{%- endmacro %}

{# Joins each watched case that stands closed at :now_ms, as `watched`, `closing` and its facts `c`. #}
{% macro newly_closed_cases() -%}
(select case_key, due_ms from dbml_case_queue where consumer = 'flags') watched
{% call join_by_index("dbml_closings", "closing") %}
    closing.case_key = watched.case_key and watched.due_ms <= :now_ms and closing.closed_ms <= :now_ms
    and (closing.reopened_ms is null or closing.reopened_ms > :now_ms)
{% endcall %}
{% call join_by_index("dbml_case_facts", "c") %}c.case_key = watched.case_key{% endcall %}
{%- endmacro %}

{# Whether the log had shown attempt `a` by then. One with no logged start shows only when it ends. #}
{% macro is_known_by(a, at_ms) -%}
case {{ a }}.is_start_logged when 1 then {{ a }}.started_ms else {{ a }}.ended_ms end <= {{ at_ms }}
{%- endmacro %}

{# With a failed step not yet retried and none active, the wait will turn out to be restart time. #}
{% macro is_awaiting_retry(case_key, at_ms) -%}
exists (
    select 1 from dbml_attempts failed
    where failed.case_key = {{ case_key }} and failed.outcome = 'error' and failed.ended_ms <= {{ at_ms }}
        and not exists (
            select 1 from dbml_attempts retry
            where retry.case_key = failed.case_key and retry.activity_key = failed.activity_key
                and retry.start_number > failed.start_number and {{ is_known_by("retry", at_ms) }}
        )
) and not exists (
    select 1 from dbml_attempts active
    where active.case_key = {{ case_key }} and {{ is_known_by("active", at_ms) }}
        and (active.ended_ms is null or active.ended_ms > {{ at_ms }})
)
{%- endmacro %}
