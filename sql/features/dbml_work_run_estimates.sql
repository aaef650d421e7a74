-- One row per compared moment and past run that had a current step: the time left if this case goes on as that run
-- did, and the distance between the two so far.
-- key: moment_key
{% from "features/_rules.sql" import contrast, most_current_steps %}
{% set is_active = "s.standing = 'active'" %}
{# What a current step is waiting for: its own end while it runs, and after that the end of the case. #}
{% set awaited_ms = "case when " ~ is_active ~ " then past.past_net_ms else past.past_after_ms end" %}
{% set overrun_ms = "case when s.standing = 'error' then 0 else " ~ greatest("s.since_ms - " ~ awaited_ms, "0") ~ " end" %}
{% set step_left_ms = greatest("past.past_net_ms - s.since_ms", "0") %}
{% set reached_ms = "case when " ~ is_active ~ " then past.past_before_ms else past.run_ms - past.past_after_ms end" %}
{% macro past_selves(steps) -%}
dbml_work_compared_moments m
{{ lookup }} {{ steps }} s on s.moment_key = m.moment_key
{{ lookup }} dbml_work_past_steps past on past.history_key = m.history_key and past.activity_key = s.activity_key
{%- endmacro %}
with steps as (
    select
        m.moment_key, past.recency, s.active_count,
        -- Once a step has outlasted its past self, what is left grows with the overrun, so the ETA keeps moving.
        {{ real(overrun_ms) }} / 4 + case s.standing
            when 'active' then {{ step_left_ms }} + past.past_after_ms
            when 'error' then past.past_net_ms + past.past_after_ms
            else {{ greatest("past.past_after_ms - s.since_ms", "0") }}
        end as left_ms,
        case when {{ is_active }} then {{ step_left_ms }} end as active_left_ms,
        {{ overrun_ms }} / (s.since_ms + {{ awaited_ms }} + m.slack_ms) as overrun,
        {{ contrast(greatest("m.elapsed_ms - s.since_ms", "0"), reached_ms, "m.slack_ms") }} as delay,
        {{ real("0") }} as difference
    from {{ past_selves("dbml_work_current_steps") }}
    union all
    select
        m.moment_key, past.recency, null, null, null, null, null,
        abs({{ contrast("s.net_ms", "past.past_net_ms", "m.slack_ms") }})
    from {{ past_selves("dbml_work_finished_steps") }}
)
{% set missing_steps = least(greatest("max(active_count)", 1), most_current_steps) ~ " - count(left_ms)" %}
select
    {{ bigint("moment_key") }} as moment_key,
    recency,
    max(left_ms) as left_ms,
    max(active_left_ms) as active_left_ms,
    sum(overrun) as overrun,
    avg(delay) as delay,
    sum(difference) + 4 * sum(overrun) + abs(avg(delay)) + 0.1 * {{ real(missing_steps) }} as distance
from steps
group by moment_key, recency
having count(left_ms) > 0
