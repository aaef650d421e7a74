{#
The CTEs that lead to row_ends: each moment at which a row with both a start and an end ended, and whether another row of
that step went on. Such a row's two events share their source and position, which tells parallel rows apart.
#}
{% macro row_ends(steps) -%}
logged_rows as (
    select
        e.case_key, e.activity_key,
        min(case when e.event_type = 'start' then e.occurred_ms end) as started_ms,
        max(case when e.event_type <> 'start' then e.occurred_ms end) as ended_ms
    from (select distinct case_key from {{ steps }} where may_overlap = 1) tangled
    {% call join_by_index("dbml_events", "e") %}e.case_key = tangled.case_key{% endcall %}
    where e.event_type in ('start', 'complete', 'error', 'cancelled')
        and (e.case_key, e.activity_key) in (select case_key, activity_key from {{ steps }} where may_overlap = 1)
    group by e.case_key, e.activity_key, e.source_key, e.position
),
row_edges as (
    select
        case_key, activity_key, started_ms as occurred_ms,
        case when ended_ms is null then 0 else 1 end as row_change,
        -- Twice the time, and one more for a row that ended: a running row that began with it is its earlier copy.
        2 * started_ms + case when ended_ms is null then 0 else 1 end as start_rank
    from logged_rows
    where started_ms is not null
    union all
    select case_key, activity_key, ended_ms, -1, null from logged_rows where started_ms is not null and ended_ms is not null
),
row_moments as (
    select
        case_key, activity_key, occurred_ms, min(row_change) as row_change,
        {% set in_order = "over (partition by case_key, activity_key order by occurred_ms)" %}
        sum(sum(row_change)) {{ in_order }} as working_count,
        max(max(start_rank)) {{ in_order }} as latest_start_rank
    from row_edges
    group by case_key, activity_key, occurred_ms
),
-- A row with no end counts only if it began last. An earlier one may be an attempt that died without a word.
row_ends as (
    select
        case_key, activity_key, occurred_ms,
        case when working_count > 0 or {{ remainder("latest_start_rank", 2) }} = 0 then 1 else 0 end as goes_on
    from row_moments
    where row_change = -1
)
{%- endmacro %}
