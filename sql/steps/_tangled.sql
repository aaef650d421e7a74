{#
The CTEs that lead to tangled_attempts: the attempts at steps that are not one start followed by one end,
such as retries, ends with no start, and steps cut short. `step_rows` has their start, complete and error events,
a 'stop' for each row that ends every active step, and a row with `goes_on` where _overlaps.sql knows better than a count.
#}
{% from "events/_rules.sql" import note_types %}
{% macro tangled_attempts(step_rows) -%}
-- Counting by moment makes the result the same in any order of arrival. Stops count as one end, if there is no other.
step_moments as (
    select
        case_key, activity_key, occurred_ms,
        coalesce(2 * max(goes_on) - 1, count(case when event_type = 'start' then 1 end) - coalesce(
            sum(case when event_type in ('complete', 'error') then 1 end),
            max(case when event_type = 'stop' then 1 else 0 end)
        )) as surplus_starts,
        -- When one of several parallel rows ends, the others carry on as the next attempt.
        coalesce(
            min(case when event_type = 'start' then event_number end),
            case when max(goes_on) = 1 then min(event_number) end
        ) as start_number,
        min(case when event_type <> 'start' then event_number end) as end_number,
        -- In alphabetical order: a success outranks an error, which outranks a stop.
        min(case when event_type <> 'start' then event_type end) as outcome,
        max(row_count) as row_count
    from {{ step_rows }}
    group by case_key, activity_key, occurred_ms
),
-- The latest moment with unequal starts and ends decides. Its verdict rides in the last bit of its number.
with_state as (
    select
        step_moments.*,
        {% set latest_verdict %}
        max(case when surplus_starts > 0 then start_number * 2 + 1 when surplus_starts < 0 then end_number * 2 end)
            over (
                partition by case_key, activity_key order by occurred_ms
                rows between unbounded preceding and 1 preceding
            )
        {% endset %}
        coalesce({{ remainder(latest_verdict, 2) }}, 0) as was_active
    from step_moments
),
-- A start of an active step, or a stop of an idle one, changes nothing.
changes as (
    select
        with_state.*,
        case when surplus_starts + was_active > 0 then 1 else 0 end as is_active,
        {% for column in ["occurred_ms", "end_number", "outcome", "row_count"] %}
        lead({{ column }}) over (partition by case_key, activity_key order by occurred_ms) as next_{{ column }}
            {{- "," if not loop.last }}
        {% endfor %}
    from with_state
    where (was_active = 1 and end_number is not null)
        or (was_active = 0 and (start_number is not null or outcome <> 'stop'))
),
tangled_attempts as (
    select
        case_key,
        activity_key,
        -- An instant retry takes over once the attempt before it has ended.
        case
            when start_number is null or (was_active = 1 and end_number > start_number) then end_number
            else start_number
        end as start_number,
        case when is_active = 1 then next_end_number else end_number end as end_number,
        -- Where only ends are logged, a step is taken to have run since the case's previous moment.
        case when start_number is not null then occurred_ms else coalesce(
            (
                select max(earlier.occurred_ms) from dbml_clean_events earlier
                where earlier.case_key = changes.case_key and earlier.occurred_ms < changes.occurred_ms
                    and earlier.event_type not in {{ note_types }}
            ),
            (select min(earlier.occurred_ms) from dbml_clean_events earlier where earlier.case_key = changes.case_key)
        ) end as started_ms,
        case when is_active = 1 then next_occurred_ms else occurred_ms end as ended_ms,
        case when start_number is null then 0 else 1 end as is_start_logged,
        case when is_active = 1 then next_outcome else outcome end as outcome,
        case when is_active = 1 then coalesce(next_row_count, row_count) else row_count end as row_count
    from changes
    where is_active = 1 or was_active = 0
)
{%- endmacro %}
