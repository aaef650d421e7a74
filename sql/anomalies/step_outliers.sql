-- What the Local Outlier Factor stage reads and writes.
{% from "history/_profile.sql" import join_profiles, on_weekday %}

-- name: read
-- The three steps of each newly finished case that are furthest from their usual length, each after its activity's
-- steps in the last 60 runs. A case with an overrun has been reported already. A large load is scored near its end.
with candidates as (
    select
        s.case_key, s.activity_key, s.ended_ms, s.net_ms, c.process_key, c.local_day,
        row_number() over (
            partition by s.case_key order by abs(ln((s.net_ms + 30000) / ({{ on_weekday("usual_ms") }} + 30000.0))) desc, s.activity_key
        ) as oddness_rank
    from dbml_case_queue queued
    {% call join_by_index("dbml_case_facts", "c") %}c.case_key = queued.case_key{% endcall %}
    {% call join_by_index("dbml_step_facts", "s") %}s.case_key = c.case_key{% endcall %}
    {{ join_profiles("c.process_key", "c.local_day", "s.activity_key") }}
    where queued.consumer = 'step_outliers' and s.ended_ms <= queued.due_ms and s.error_count = 0
    -- Only steps that make up a noticeable part of a run are worth a score.
    and step.slow_limit is not null and step.usual_ms >= {{ greatest(10000, "0.01 * run.usual_ms") }}
    and not exists (
        select 1 from dbml_flags flag
        where flag.case_key = s.case_key and (flag.activity_key = s.activity_key or flag.kind in ('step_overrun', 'step_outlier'))
    )
),
steps as {{ materialized }} (
    select * from candidates where oddness_rank <= 3 order by ended_ms desc, case_key, activity_key {{ first_rows(1500) }}
)
select
    s.case_key, s.activity_key, 0 as is_new, step.past_net_ms as net_ms,
    {{ local_ms("step.ended_ms") }} as ended_ms, past.local_day
from steps s
{% call join_first_rows(60, "dbml_case_facts", "past", "case_key") %}
    where process_key = s.process_key and past_ended_ms < s.ended_ms
    order by past_ended_ms desc, case_key desc
{% endcall %}
{% call join_by_index("dbml_step_facts", "step") %}step.case_key = past.case_key and step.activity_key = s.activity_key{% endcall %}
where step.past_net_ms is not null and step.ended_ms <= past.past_ended_ms
union all
select case_key, activity_key, 1, net_ms, {{ local_ms("ended_ms") }}, local_day
from steps
order by 1, 2, 3, 5;

-- name: flag
insert into dbml_flags (case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason)
select
    s.case_key, s.activity_key, 'step_outlier', {{ bigint(":now_ms") }}, s.ended_ms, s.net_ms, {{ real(":score") }},
    a.activity || case {{ text(":oddity") }}
        when 'duration' then ' took ' || {{ spoken("s.net_ms") }} || ', usually ' || {{ spoken(on_weekday("usual_ms")) }}
        when 'time' then ' ended at ' || {{ text(":detail") }}
        else ' ran on a ' || {{ text(":detail") }} || ', which it has not done in recent weeks'
    end
from dbml_step_facts s
join dbml_activities a on a.activity_key = s.activity_key
join dbml_case_facts c on c.case_key = s.case_key
{{ join_profiles("c.process_key", "c.local_day", "s.activity_key") }}
where s.case_key = :case_key and s.activity_key = :activity_key
    and not exists (select 1 from dbml_flags flag where flag.case_key = s.case_key and flag.kind = 'step_outlier');
