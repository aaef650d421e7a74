-- A run id that is used again after a long silence names another run. That run gets a case of its own, called by the id
-- and its date. New rows still arrive under the first key, and are moved by their time.
{% set silence_ms, sure_silence_ms = 6 * day_ms, 27 * day_ms %}
{% macro edge_ms(edge, case_key) %}(select {{ edge }}(occurred_ms) from dbml_events edge where edge.case_key = {{ case_key }}){% endmacro %}
insert into dbml_case_keys (case_key, process_key, case_id, first_key, from_ms)
-- An ordinary case costs these look-ups alone: it is short, and nothing like its first row comes days later.
with lasting as {{ materialized }} (
    select case_key from dbml_changed_cases changed
    where {{ edge_ms("max", "changed.case_key") }} - {{ edge_ms("min", "changed.case_key") }} > {{ sure_silence_ms }}
        and (
            select min(e.occurred_ms) from dbml_events e
            where e.case_key = changed.case_key and e.occurred_ms > {{ edge_ms("min", "changed.case_key") }} + {{ day_ms }}
        ) > {{ edge_ms("min", "changed.case_key") }} + {{ sure_silence_ms }}
),
repeats as {{ materialized }} (
    select changed.case_key, opening.event_type, again.occurred_ms
    from dbml_changed_cases changed
    {% call join_by_index("dbml_events", "opening") %}
        opening.case_key = changed.case_key and opening.occurred_ms = {{ edge_ms("min", "changed.case_key") }}
    {% endcall %}
    {% call join_by_index("dbml_events", "again") %}
        again.case_key = opening.case_key and again.occurred_ms > opening.occurred_ms + {{ silence_ms }}
        and again.activity_key = opening.activity_key and again.event_type = opening.event_type
    {% endcall %}
    union
    -- Over months a chain may get another first step. After a day's work and weeks of silence, any completed step counts.
    select lasting.case_key, again.event_type, again.occurred_ms
    from lasting
    {% call join_by_index("dbml_events", "again") %}again.case_key = lasting.case_key and again.event_type = 'start'{% endcall %}
    where exists (
        select 1 from dbml_events done
        where done.case_key = again.case_key and done.occurred_ms < again.occurred_ms - {{ sure_silence_ms }}
            and done.activity_key = again.activity_key and done.event_type = 'complete'
    )
),
suspects as {{ materialized }} (
    select k.case_key, k.process_key, k.case_id
    from (select distinct case_key from repeats) repeated
    {% call join_by_index("dbml_case_keys", "k") %}k.case_key = repeated.case_key and k.first_key is null{% endcall %}
),
-- Where other cases last for days without starting over, a long wait is part of the work.
chains as {{ materialized }} (
    select listed.process_key
    from (select distinct process_key from suspects) listed
    {% call join_first_rows(200, "dbml_case_keys", "other", "case_key") %}
        where process_key = listed.process_key order by case_id
    {% endcall %}
    group by listed.process_key
    having count(*) > 10 * count(case
        when {{ edge_ms("max", "other.case_key") }} - {{ edge_ms("min", "other.case_key") }} > {{ silence_ms }}
            and other.case_key not in (select case_key from suspects) then 1
    end)
),
gaps as (
    select
        s.case_key, e.occurred_ms as resumed_ms,
        {% set in_order = "over (partition by s.case_key order by e.occurred_ms)" %}
        lag(e.occurred_ms) {{ in_order }} as paused_ms,
        min(e.occurred_ms) {{ in_order }} as started_ms,
        min(case when e.event_type in ('error', 'cancelled', 'case_failed') then e.occurred_ms end) {{ in_order }} as failed_ms
    from suspects s
    {% call join_by_index("dbml_events", "e") %}e.case_key = s.case_key{% endcall %}
    where s.process_key in (select process_key from chains)
),
silences as (
    select
        case_key, resumed_ms, failed_ms, resumed_ms - paused_ms as silent_ms,
        paused_ms - coalesce(lag(resumed_ms) over (partition by case_key order by resumed_ms), started_ms) as worked_ms
    from gaps
    where resumed_ms - paused_ms > {{ silence_ms }}
),
-- The silence dwarfs the work before it, and the case starts over. A failed run may wait some weeks for its restart.
later_runs as (
    select case_key, min(resumed_ms) as resumed_ms, {{ day_number("resumed_ms") }} as resumed_day
    from silences s
    where silent_ms > 5 * worked_ms
        and (silent_ms > {{ sure_silence_ms }} or failed_ms is null or failed_ms >= resumed_ms)
        and exists (
            select 1 from repeats r
            where r.case_key = s.case_key and r.occurred_ms between s.resumed_ms and s.resumed_ms + {{ day_ms }}
                and (s.worked_ms > 0 or r.event_type = 'start')
        )
    group by case_key, {{ day_number("resumed_ms") }}
),
named as (
    select
        k.process_key, run.case_key, run.resumed_ms,
        substr(k.case_id, 1, 480) || ' (' || {{ iso_date("run.resumed_day") }} || ')' as case_id
    from later_runs run
    {{ lookup }} dbml_case_keys k on k.case_key = run.case_key
)
select
    (select max(case_key) from dbml_case_keys) + row_number() over (order by case_key, resumed_ms),
    process_key, case_id, case_key, resumed_ms - {{ silence_ms // 2 }}
from named
where not exists (select 1 from dbml_case_keys known where known.process_key = named.process_key and known.case_id = named.case_id)
    and not exists (
        select 1 from dbml_case_keys known
        where known.first_key = named.case_key and known.from_ms between named.resumed_ms - {{ silence_ms }} and named.resumed_ms
    );

{% set later_runs %}
dbml_changed_cases changed {% call join_by_index("dbml_case_keys", "later") %}later.first_key = changed.case_key{% endcall %}
{% endset %}
{% set its_runs = "from dbml_case_keys run where run.first_key = dbml_events.case_key and run.from_ms <= dbml_events.occurred_ms" %}
update dbml_events
set case_key = (select run.case_key {{ its_runs }} order by run.from_ms desc {{ first_rows(1) }})
where case_key in (select later.first_key from {{ later_runs }}) and (select count(*) {{ its_runs }}) > 0;

{% call queue_cases() %}select later.case_key from {{ later_runs }}{% endcall %}
