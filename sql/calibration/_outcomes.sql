{% from "events/_rules.sql" import net_time_left %}

{#
Fills dbml_work_outcomes from the caller's `from` and `where`, which give predictions `s` and their cases `c`.
Calibration learns from a case's first finish, which no later row can change.
#}
{% macro fill_outcomes() -%}
{{ clear("dbml_work_outcomes") }}
insert into dbml_work_outcomes
select
    s.model_key, c.process_key, s.case_key, s.scored_ms, c.past_ended_ms, s.remaining_ms, s.below_ms, s.above_ms,
    {{ net_time_left("s.case_key", "s.scored_ms", "c.past_ended_ms") }}
{{ caller() | trim }}
    and s.scored_ms <= c.past_ended_ms and s.remaining_ms is not null;
{%- endmacro %}
