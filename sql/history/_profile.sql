{# What is usual for a process and its steps. docs/anomalies.md explains the rules. #}
{% from "statistics/_history.sql" import is_comparable %}

{# Whether a row of dbml_case_facts tells what was usual at that time: for the profile, drift and lasting changes alike. #}
{% macro counts_by(at_ms) %}past_ended_ms <= {{ at_ms }} and past_net_ms > 0 and {{ is_comparable }}{% endmacro %}

{# The usual time is the median of all the runs that count, held near that of the recent ones, and of the latest. #}
{% set counted_runs = 100 %}
{% set recent_runs = 30 %}
{% set latest_runs = 9 %}
{% set refit_every_ms = 6 * 3600000 %}

{# Times are compared as logarithms. The added second absorbs the rounding of short ones. #}
{% macro log_time(ms) %}ln({{ real(ms ~ " + 1000") }}){% endmacro %}
{% macro from_log(value) %}{{ whole("case when " ~ value ~ " < " ~ log_time(0) ~ " then 0 else exp(" ~ value ~ ") - 1000 end") }}{% endmacro %}

{% macro same_profile(a, b) %}{{ a }}.process_key = {{ b }}.process_key and {{ a }}.as_of_ms = {{ b }}.as_of_ms{% endmacro %}

{#
Fills dbml_work_profile_requests from the caller's select of distinct process_key, at_ms and activity_key.
history/profile#fit follows.
A profile is as of the latest finish. So that a busy process is not fitted at every tick, after its first day only the
first finish in each six hours counts as that.
#}
{% macro request_profiles() -%}
{% macro finish(aggregate, condition) %}(
    select {{ aggregate }}(c.past_ended_ms) from dbml_case_facts c where c.process_key = wanted.process_key and c.past_ended_ms {{ condition }}
){% endmacro %}
{{ clear("dbml_work_profile_requests") }}
insert into dbml_work_profile_requests (process_key, at_ms, activity_key, as_of_ms)
with finishes as {{ materialized }} (
    select process_key, at_ms, activity_key, {{ finish("max", "<= wanted.at_ms") }} as latest_ms from ({{ caller() }}) wanted
)
select
    process_key, at_ms, activity_key,
    case when {{ finish("min", "< wanted.latest_ms - " ~ day_ms) }} is null then latest_ms
        else {{ finish("min", ">= wanted.latest_ms - abs(" ~ remainder("wanted.latest_ms", refit_every_ms) ~ ")") }}
    end
from finishes wanted;
{%- endmacro %}

{# Joins the stored profile of the whole run on its weekday, as `run`, and that of one activity, as `step`. #}
{% macro join_profiles(process_key, local_day, activity_key, profiles="dbml_profiles", also="") -%}
{% for alias, activity, day in [("run", 0, weekday(local_day)), ("step", activity_key, 0)] %}
left join {{ profiles }} {{ alias }}
    on {{ alias }}.process_key = {{ process_key }} and {{ alias }}.activity_key = {{ activity }} and {{ alias }}.weekday = {{ day }}
    {% if also %}and {{ alias }}.{{ also }}{% endif %}
{% endfor %}
{%- endmacro %}

{# A time of `step` on the weekday of `run`. #}
{% macro on_weekday(column, share="step.weekday_share") -%}
{{ from_log(log_time("step." ~ column) ~ " + " ~ share ~ " * coalesce(run.weekday_effect, 0)") }}
{%- endmacro %}
