-- One row per compared moment and past run that had a current step: the time left if this case goes on as that run
-- did, and the distance between the two so far.
-- key: moment_key
{% from "features/_rules.sql" import contrast %}
{% set is_active = "s.standing = 'active'" %}
{# What a current step is waiting for: its own end while it runs, and after that the end of the case. #}
{% set awaited_ms = "case when " ~ is_active ~ " then past.past_net_ms else past.past_after_ms end" %}
{% set overrun_ms = "case when s.standing = 'error' then 0 else " ~ greatest("s.since_ms - " ~ awaited_ms, "0") ~ " end" %}
{% set reached_ms = "case when " ~ is_active ~ " then past.past_before_ms else run.net_ms - past.past_after_ms end" %}
{% set own_reached_ms = greatest("m.elapsed_ms - s.since_ms", "0") %}
with by_current_steps as {{ materialized }} (
    select
        m.moment_key, run.recency, run.case_key, m.slack_ms,
        -- Once a step has outlasted its past self, what is left grows with the overrun, so the ETA keeps moving.
        max(0.25 * {{ overrun_ms }} + case s.standing
            when 'active' then {{ greatest("past.past_net_ms - s.since_ms", "0") }} + past.past_after_ms
            when 'error' then past.past_net_ms + past.past_after_ms
            else {{ greatest("past.past_after_ms - s.since_ms", "0") }}
        end) as left_ms,
        max(case when {{ is_active }} then {{ greatest("past.past_net_ms - s.since_ms", "0") }} end) as active_left_ms,
        sum({{ overrun_ms }} / (s.since_ms + {{ awaited_ms }} + m.slack_ms)) as overrun,
        avg({{ contrast(own_reached_ms, reached_ms, "m.slack_ms") }}) as delay,
        count(*) as step_count
    from dbml_work_compared_moments m
    {{ lookup }} dbml_work_compared_runs run on run.history_key = m.history_key
    {{ lookup }} dbml_work_current_steps s on s.moment_key = m.moment_key
    {{ lookup }} dbml_step_facts past on past.case_key = run.case_key and past.activity_key = s.activity_key
    where past.past_net_ms is not null
    group by m.moment_key, run.recency, run.case_key, m.slack_ms
)
select
    {{ bigint("c.moment_key") }} as moment_key, c.recency, {{ real("c.left_ms") }} as left_ms, c.active_left_ms,
    c.overrun, c.delay,
    4 * c.overrun + abs(c.delay)
        + 0.1 * ((select count(*) from dbml_work_current_steps s where s.moment_key = c.moment_key) - c.step_count)
        + (
            select coalesce(sum(abs({{ contrast("s.net_ms", "past.past_net_ms", "c.slack_ms") }})), 0)
            from dbml_work_finished_steps s
            {{ lookup }} dbml_step_facts past on past.case_key = c.case_key and past.activity_key = s.activity_key
            where s.moment_key = c.moment_key
        ) as distance
from by_current_steps c
