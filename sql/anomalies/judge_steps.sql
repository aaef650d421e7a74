-- Adds the step flags of the cases in dbml_work_checks to dbml_work_findings, and queues steps for the outlier stage.
{% from "anomalies/_rules.sql" import most_step_flags %}
{% from "anomalies/_precedents.sql" import is_brief_skip, unprecedented_suspects %}
{{ fill("dbml_work_checked_steps") }}
{{ fill("dbml_work_step_suspects") }}

-- A step that has turned up after all was not skipped.
delete from dbml_flags
where kind = 'skipped_step' and (case_key, activity_key) in (select case_key, activity_key from dbml_work_checked_steps);

insert into dbml_work_findings (case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason, is_withdrawn)
{% set suspect = "case_key, activity_key, kind, state, at_ms, ended_ms, is_active, measured, usual" %}
with unprecedented as (
    {{ unprecedented_suspects(suspect) }}
),
ranked as (
    select
        s.*,
        row_number() over (partition by case_key, kind order by abs(measured - usual) desc, activity_key) + (
            select count(*) from dbml_flags flag where flag.case_key = s.case_key and flag.kind = s.kind
        ) as flag_number,
        count(*) over (partition by case_key, kind) as step_count
    from unprecedented s
),
findings as (
    select {{ suspect }}, at_ms as flagged_ms, run_count, unlike_count, step_count, 0 as is_withdrawn
    from ranked
    where flag_number <= case
        when {{ is_brief_skip }} then 1
        -- A step that is stuck right now matters more than those that overran before it.
        when is_active = 1 and measured > 5 * usual then {{ 3 * most_step_flags }}
        else {{ most_step_flags }}
    end
    union all
    -- A flag stands, unless later rows show that what it was raised on was wrong.
    select
        {{ suspect }}, flagged_ms, null, null, 1,
        case
            when is_beyond = 0 and case kind when 'step_overrun' then flagged_measure - measured else measured - flagged_measure end > 0
            then 1 else 0
        end
    from dbml_work_step_suspects
    where flagged_ms is not null and kind <> 'skipped_step'
)
select
    f.case_key, f.activity_key, f.kind, f.flagged_ms, f.ended_ms, f.measured,
    case f.kind
        when 'step_overrun' then {{ real("f.measured") }} / {{ greatest("f.usual", 1000) }}
        when 'few_rows' then {{ real("f.usual") }} / {{ greatest("f.measured", 1) }}
        else {{ real("f.unlike_count") }} / (f.run_count - f.unlike_count + 1)
    end,
    a.activity || case f.kind
        when 'step_overrun' then case when f.is_active = 1 and f.state in ('running', 'blocked') then ' has run ' else ' took ' end
            || {{ spoken("f.measured") }} || ', usually ' || {{ spoken("f.usual") }}
        when 'few_rows' then ' had ' || {{ text("f.measured") }} || ' rows, usually ' || {{ text(whole("f.usual")) }}
        else ' was skipped; it ran in ' || {{ text("f.unlike_count") }} || ' of the last ' || {{ text("f.run_count") }} || ' runs'
    end || case
        when f.step_count > 1 then '; one of ' || {{ text("f.step_count") }} || ' such steps'
        else ''
    end,
    f.is_withdrawn
from findings f
{{ lookup }} dbml_activities a on a.activity_key = f.activity_key;

-- Finished cases wait for an outlier score. What no stage has taken is dropped.
delete from dbml_case_queue where consumer = 'step_outliers';
insert into dbml_case_queue (consumer, case_key, due_ms)
select 'step_outliers', case_key, max(ended_ms) from dbml_work_checked_steps where state = 'finished' group by case_key;
