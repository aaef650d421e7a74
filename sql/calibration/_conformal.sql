{% set recent_cases = 100 %}
{% set residual_columns = "model_key, process_key, case_key, sample_number, ended_ms, residual, weight" %}

{# Fills the pool from the caller's select of residual_columns. #}
{% macro pool() -%}
{{ clear("dbml_work_residual_pool") }}
insert into dbml_work_residual_pool
select
    model_key, process_key, ended_ms,
    dense_rank() over (partition by model_key, process_key order by ended_ms, case_key), residual, weight
from ({{ caller() }}) residuals;
{{ analyze("dbml_work_residual_pool") }}
{%- endmacro %}

{#
One row per group of `residuals`: the factors that stretch the interval until it misses equally often on each side.
`residuals` has the `keys`, residual and weight. `caution` is the share of the allowed misses to aim for.
#}
{% macro factors(residuals, keys, caution="1") -%}
{% set tail = "(1 - interval_level) / 2 * " ~ caution %}
select
    {{ keys }},
    {{ greatest("0.05", "-min(case when cumulative_share >= " ~ tail ~ " then residual end)") }} as low_factor,
    {{ greatest("0.05", "min(case when cumulative_share >= 1 - " ~ tail ~ " then residual end)") }} as high_factor
from (
    select
        {{ keys }}, residual,
        sum(weight) over (partition by {{ keys }} order by residual) / sum(weight) over (partition by {{ keys }}) as cumulative_share
    from {{ residuals }}
) ranked
cross join dbml_state
group by {{ keys }}
{%- endmacro %}

{#
One row per row of `points` (model_key, process_key, last_case_number): the factors by the process's recent cases.
The latest weigh the most. While they are few, the next case is likely to lie beyond them all, so the factors aim for
fewer misses, and lean towards the model's overall ones (process_key 0) if those widen the interval.
#}
{% macro recent_factors(points) -%}
with recent as (
    select
        point.model_key, point.process_key, point.last_case_number, r.residual,
        r.weight / (10 + point.last_case_number - r.case_number) as weight
    from ({{ points }}) point
    {{ lookup }} dbml_work_residual_pool r
        on r.model_key = point.model_key and r.process_key = point.process_key
        and r.case_number between point.last_case_number - {{ recent_cases - 1 }} and point.last_case_number
)
{% set trust = "(1 - 10.0 / (10 + " ~ least("own.last_case_number", recent_cases) ~ "))" %}
{% set caution = "(1 - 7.0 / (7 + " ~ least("last_case_number", recent_cases) ~ "))" %}
select
    own.model_key, own.process_key, own.last_case_number,
    {% for factor in ["low_factor", "high_factor"] %}
    {{ trust }} * own.{{ factor }} + (1 - {{ trust }}) * {{ greatest("1", "coalesce(overall." ~ factor ~ ", 1)") }} as {{ factor }}
        {{- "," if not loop.last }}
    {% endfor %}
from ({{ factors("recent", "model_key, process_key, last_case_number", caution) }}) own
left join dbml_calibration overall on overall.model_key = own.model_key and overall.process_key = 0
{%- endmacro %}
