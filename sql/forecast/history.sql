-- The forecast's history. A node is a run, or a step of one. It gets a row only when its outlook has really changed.
{% macro is_same_node(a, b) -%}
{{ a }}.process_key = {{ b }}.process_key and {{ a }}.run_key = {{ b }}.run_key and {{ a }}.activity_key = {{ b }}.activity_key
{%- endmacro %}

-- name: record
-- Nodes with a deadline are followed from the start, other runs once they are due. Any other figure can be replayed.
{% set figures = "case_key, state, start_ms, eta_ms, low_ms, high_ms, deadline_ms, miss_probability" %}
delete from dbml_past_forecasts where forecast_ms = :now_ms;
insert into dbml_past_forecasts (process_key, run_key, activity_key, forecast_ms, {{ figures }})
select process_key, run_key, activity_key, {{ bigint(":now_ms") }}, {{ figures }}
from (
    select process_key, coalesce(scheduled_ms, -case_key) as run_key, 0 as activity_key, {{ figures }}
    from dbml_run_forecasts
    where deadline_ms is not null or scheduled_ms <= :now_ms or trouble_ms is not null
    union all
    select
        run.process_key, coalesce(run.scheduled_ms, -run.case_key), step.activity_key, run.case_key,
        {{ figures | replace("case_key, ", "step.") | replace(", ", ", step.") }}
    from dbml_latest_steps step
    {{ lookup }} dbml_run_forecasts run on run.run_number = step.run_number
    where step.deadline_ms is not null
) node
where 0 = coalesce((
    select case
        when kept.state = node.state and coalesce(kept.deadline_ms, 0) = coalesce(node.deadline_ms, 0)
            and abs(coalesce(kept.miss_probability, 0) - coalesce(node.miss_probability, 0)) < 0.1
            -- An ETA may move by five minutes, or by a quarter of the time that was then left.
            and abs(coalesce(kept.eta_ms, 0) - coalesce(node.eta_ms, 0))
                <= {{ greatest(5 * minute_ms, "coalesce(kept.eta_ms - kept.forecast_ms, 0) / 4") }}
        then 1 else 0
    end
    from dbml_past_forecasts kept
    where {{ is_same_node("kept", "node") }} and kept.forecast_ms < :now_ms
    order by kept.forecast_ms desc {{ first_rows(1) }}
), 0);

-- name: thin
-- A node keeps its first row in each state, and each row that gave a higher chance of a miss than any before it.
delete from dbml_past_forecasts
where forecast_ms > coalesce((select thinned_until_ms from dbml_state), -4000000000000000000) and forecast_ms <= :until_ms
    and exists (
        select 1 from dbml_past_forecasts earlier
        where {{ is_same_node("earlier", "dbml_past_forecasts") }} and earlier.forecast_ms < dbml_past_forecasts.forecast_ms
            and earlier.state = dbml_past_forecasts.state
            and coalesce(earlier.miss_probability, 0) >= coalesce(dbml_past_forecasts.miss_probability, 0)
    );
