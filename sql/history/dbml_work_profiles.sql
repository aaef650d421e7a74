-- One row per profile and step on a typical day (weekday 0), and per profile and weekday for the whole run (activity 0).
-- key: process_key, as_of_ms, activity_key, weekday
{% from "history/_profile.sql" import from_log, recent_runs, same_profile %}
{% set series = "process_key, as_of_ms, activity_key" %}
{# The mean without the largest and smallest values, which needs no sorting. #}
{% macro trimmed_mean(value) -%}
case when count({{ value }}) > 2
    then (sum({{ value }}) - max({{ value }}) - min({{ value }})) / (count({{ value }}) - 2) else avg({{ value }})
end
{%- endmacro %}
with totals as {{ materialized }} (
    select
        {{ series }}, count(*) as run_count, sum(is_recent) as recent_count, sum(is_latest) as latest_count,
        -- How much of its run's weekday effect a step shows: the slope of a line, which small effects cannot tilt.
        case when activity_key = 0 then 1 else
            (sum(effect * log_net) - sum(effect) * avg(log_net)) / (sum(effect * effect) - sum(effect) * avg(effect) + 0.05)
        end as weekday_share,
        {{ trimmed_mean("log_before") }} as log_before,
        case when count(log_rows) >= {{ least("count(*)", 8) }} then exp({{ trimmed_mean("log_rows") }}) - 1 end as usual_rows,
        case when avg({{ real("success_count") }}) > 1.2 then 1 else 0 end as is_repeated
    from dbml_work_profile_times
    group by {{ series }}
),
typical as (
    select
        t.process_key, t.as_of_ms, t.activity_key, t.is_recent, t.is_latest, s.run_count, s.recent_count, s.latest_count,
        t.log_net - s.weekday_share * t.effect as log_net
    from dbml_work_profile_times t
    {{ lookup }} totals s on {{ same_profile("s", "t") }} and s.activity_key = t.activity_key
),
-- Each offset is twice the distance from the middle of a group, in ranks.
ranked as (
    select
        {{ series }}, log_net, is_recent, is_latest, recent_count, latest_count
        {% for counted, group in [("1", "run"), ("is_recent", "recent"), ("is_latest", "latest")] %},
        abs(2 * sum({{ counted }}) over (partition by {{ series }} order by log_net, is_recent, is_latest rows unbounded preceding)
            - {{ group }}_count - 1) as {{ group }}_offset
        {% endfor %}
    from typical
),
{% macro ends(name, condition) -%}
min(case when {{ condition }} then log_net end) as {{ name }}_low, max(case when {{ condition }} then log_net end) as {{ name }}_high
{%- endmacro %}
quantiles as (
    select
        {{ series }}, avg(case when run_offset <= 1 then log_net end) as overall,
        -- A group's true median lies this near its middle four times in five: from the third to the seventh of nine.
        {% for group in ["recent", "latest"] %}
        {{ ends(group, "is_%s = 1 and 5 * %s_offset * %s_offset <= 9 * %s_count" % ((group,) * 4)) }},
        {% endfor %}
        {{ ends("usual", "is_recent = 1 and 10 * recent_offset <= 9 * recent_count + 8") }}
    from ranked
    group by {{ series }}
),
{% macro held_within(value, group) -%}
case when {{ value }} < {{ group }}_low then {{ group }}_low when {{ value }} > {{ group }}_high then {{ group }}_high else {{ value }} end
{%- endmacro %}
centres as {{ materialized }} (
    select q.*, {{ held_within(held_within("overall", "recent"), "latest") }} as centre from quantiles q
)
select
    s.process_key, s.as_of_ms, s.activity_key, day.weekday, s.run_count,
    {{ real("s.run_count") }} / {{ greatest("s.run_count", least("whole_run.run_count", recent_runs)) }} as run_share,
    {% for name, value in [("usual", "c.centre"), ("low", "c.usual_low"), ("high", "c.usual_high")] %}
    {{ from_log(value ~ " + day.effect") }} as {{ name }}_ms,
    {% endfor %}
    day.effect as weekday_effect, s.weekday_share,
    {{ from_log("s.log_before") }} as usual_before_ms, s.usual_rows, s.is_repeated
from centres c
{{ lookup }} totals s on {{ same_profile("s", "c") }} and s.activity_key = c.activity_key
{{ lookup }} totals whole_run on {{ same_profile("whole_run", "c") }} and whole_run.activity_key = 0
{{ lookup }} dbml_work_weekday_effects day on {{ same_profile("day", "c") }} and (day.weekday = 0 or c.activity_key = 0)
