-- The tick's next-step stage. A followed case is due when it has rows that the stage has not seen.
{% from "structure/_traces.sql" import seen_ms, select_steps %}
{% set batch_cases, batch_events = 200, 20000 %}
{% set is_in_batch = "case_key in (select case_key from dbml_work_due_cases)" %}
{% set is_ours = "case_key = :case_key and kind = 'unexpected_step'" %}

-- name: state
select
    (select model_key from dbml_active_models where task = 'next_step') as active_key,
    (select followed_key from dbml_active_models where task = 'next_step') as followed_key,
    case when (select min(due_ms) from dbml_case_queue where consumer = 'next_step') <= :now_ms then 1 else 0 end as is_due
{{ from_nothing }};

-- name: take_up_model
delete from dbml_case_queue where consumer = 'next_step';
delete from dbml_likely_steps;
update dbml_active_models set followed_key = model_key where task = 'next_step';
{{ run("structure/follow#add_cases", cases="dbml_case_facts") }}

-- name: add_cases
-- A case that had ended when its model was trained is history, and is not judged.
insert into dbml_case_queue (consumer, case_key, due_ms)
select 'next_step', c.case_key, c.started_ms
from (select followed_key from dbml_active_models where followed_key is not null) followed
cross join {{ cases | default("dbml_changed_cases") }} listed
{{ lookup }} dbml_case_facts c on c.case_key = listed.case_key
{{ lookup }} dbml_step_models m on m.model_key = followed.followed_key and m.process_key = c.process_key
where (c.ended_ms is null or c.ended_ms > m.trained_until_ms)
    and (select 1 from dbml_case_queue known where known.consumer = 'next_step' and known.case_key = c.case_key) is null
order by c.case_key;

-- name: next_batch
{{ clear("dbml_work_due_cases") }}
-- Judging holds the writer lock, so long cases go a few at a time.
insert into dbml_work_due_cases (case_key)
select case_key
from (
    select due.case_key, sum(c.event_count) over (order by due.due_ms, due.case_key) - c.event_count as events_before
    from (
        select case_key, due_ms from dbml_case_queue where consumer = 'next_step' and due_ms <= :now_ms
        order by due_ms, case_key {{ first_rows(batch_cases) }}
    ) due
    left join dbml_case_facts c on c.case_key = due.case_key
) sized
where coalesce(events_before, 0) < {{ batch_events }};
{{ analyze("dbml_work_due_cases") }}
delete from dbml_likely_steps where {{ is_in_batch }};
select
    c.case_key, c.process_key, f.passed_count, f.digest, m.is_trusted, m.activity_keys,
    case when c.ended_ms <= :now_ms then 0 else 1 end as is_open,
    (select min(flag.activity_key) from dbml_flags flag where flag.case_key = c.case_key and flag.kind = 'unexpected_step')
        as flagged_key
from dbml_work_due_cases due
{{ lookup }} dbml_case_queue f on f.consumer = 'next_step' and f.case_key = due.case_key
{{ lookup }} dbml_case_facts c on c.case_key = due.case_key
{{ lookup }} dbml_step_models m on m.model_key = :model_key and m.process_key = c.process_key
order by c.process_key, c.started_ms, c.case_key;

-- name: steps
{{ select_steps("dbml_work_due_cases t", "t.case_key") }}
where {{ seen_ms }} <= :now_ms;

-- name: note_progress
update dbml_case_queue set passed_count = :passed_count, digest = :digest where consumer = 'next_step' and case_key = :case_key;

-- name: withdraw_flag
delete from dbml_flags where {{ is_ours }};

-- name: flag
{% macro name_of(key) %}(select activity from dbml_activities where activity_key = {{ key }}){% endmacro %}
insert into dbml_flags (case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason)
select
    {{ bigint(":case_key") }}, a.activity_key, 'unexpected_step', {{ bigint(":now_ms") }}, {{ bigint(":occurred_ms") }},
    {{ bigint(":step_number") }}, {{ real(":score") }},
    a.activity || case
        when :is_new = 1 then ' was not in the runs that the model knows'
        when :run_count > 1 then ' has run ' || {{ text(bigint(":run_count")) }} || ' times'
        else ' ran ' || coalesce(nullif('after ' || {{ name_of(":after_key") }}, 'after '), 'first')
    end || ', expected ' || coalesce({{ name_of(":expected_key") }}, 'the end')
from dbml_activities a
where a.activity_key = :activity_key
    -- A new activity is news only once.
    and (:is_new = 0 or not exists (
        select 1 from dbml_flags flag where flag.activity_key = a.activity_key and flag.kind = 'unexpected_step'
    ));

-- name: finish_batch
-- A case with rows after :now_ms is due again at the first of them. One that has ended, or is gone, is let go.
update dbml_case_queue
set due_ms = (
    select min(e.occurred_ms) from dbml_clean_events e
    where e.case_key = dbml_case_queue.case_key and e.occurred_ms > :now_ms
)
where consumer = 'next_step' and {{ is_in_batch }};
delete from dbml_case_queue
where consumer = 'next_step' and {{ is_in_batch }} and due_ms is null
    and (select count(*) from dbml_case_facts c where c.case_key = dbml_case_queue.case_key and c.ended_ms is null) = 0;
