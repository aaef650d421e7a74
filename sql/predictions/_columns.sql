{% from "history/_profile.sql" import join_profiles, on_weekday, request_profiles %}

{# The usual time and the reason of estimate `s`, once its profiles are joined. #}
{% macro usual_and_reason() -%}
{% set usual = "case s.timed_activity_key when 0 then run.usual_ms else " ~ on_weekday("usual_ms") ~ " end" %}
run.usual_ms,
s.situation || case when step.usual_ms is null then '' else ', usually ' || {{ spoken(usual) }} end || s.basis as reason
{%- endmacro %}

{# Fits the profiles that ticks would have stored at the moments of `estimates`. #}
{% macro fit_past_profiles(estimates) -%}
{% call request_profiles() %}
    select distinct process_key, scored_ms as at_ms, coalesce(timed_activity_key, 0) as activity_key from {{ estimates }}
{% endcall %}
{{ run("history/profile#fit") }}
{%- endmacro %}

{# The rows of `estimates`, each with its usual time and reason by those profiles. #}
{% macro with_past_profiles(estimates) -%}
select s.*, {{ usual_and_reason() }}
from {{ estimates }} s
left join dbml_work_profile_requests asked
    on asked.process_key = s.process_key and asked.at_ms = s.scored_ms and asked.activity_key = coalesce(s.timed_activity_key, 0)
{{ join_profiles("s.process_key", "s.local_day", "s.timed_activity_key", "dbml_work_profiles", "as_of_ms = asked.as_of_ms") }}
{%- endmacro %}

{# The calibrated ends of the interval of estimate `s`, by the factors in `own`, or else in the model's `overall` row. #}
{% macro interval_ends(s, own, overall) -%}
{% set low = s ~ ".remaining_ms - " ~ s ~ ".below_ms * coalesce(" ~ own ~ ".low_factor, " ~ overall ~ ".low_factor, 1)" %}
{% set high = s ~ ".remaining_ms + " ~ s ~ ".above_ms * coalesce(" ~ own ~ ".high_factor, " ~ overall ~ ".high_factor, 1)" %}
{{ whole("case when " ~ low ~ " < 0 then 0 else " ~ low ~ " end") }} as low_ms,
{{ whole(high) }} as high_ms
{%- endmacro %}

{# The public columns of a score `s` of case `k` in process `p`. The history keeps only these first ones. #}
{% macro first_prediction_columns(eta="s.scored_ms + s.remaining_ms") -%}
p.process,
k.case_id,
s.state,
{{ utc_time("s.scored_ms") }} as scored_at,
{{ seconds("s.remaining_ms") }} as remaining_seconds,
{{ seconds("s.low_ms") }} as remaining_low_seconds,
{{ seconds("s.high_ms") }} as remaining_high_seconds,
{{ utc_time(eta) }} as eta_at
{%- endmacro %}

{# With `forecast`, the alias of the case's row in the forecast, the times also count waits for a restart. #}
{% macro prediction_columns(forecast=none) -%}
{% macro figure(column, own) %}{{ "coalesce(%s.%s, %s)" % (forecast, column, own) if forecast else own }}{% endmacro %}
{% set eta = figure("eta_ms", "s.scored_ms + s.remaining_ms") %}
{% set low, high = figure("low_ms", "s.scored_ms + s.low_ms"), figure("high_ms", "s.scored_ms + s.high_ms") %}
{{ first_prediction_columns(eta) }},
{{ utc_time(low) }} as eta_low_at,
{{ utc_time(high) }} as eta_high_at,
100 * {{ real("s.elapsed_ms") }} / (s.elapsed_ms + s.remaining_ms) as percent_complete,
{{ seconds(eta ~ " - s.started_ms - s.usual_ms") }} as delay_seconds,
s.reason,
nullif(s.model_key, 0) as model_id,
{{ local_time("s.scored_ms") }} as scored_local,
{{ local_time(eta) }} as eta_local,
{{ local_time(low) }} as eta_low_local,
{{ local_time(high) }} as eta_high_local,
s.case_key
{%- endmacro %}
