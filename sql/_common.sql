{# Macros that every file may use, the same in each dialect. #}

{% set minute_ms = 60000 %}
{% set hour_ms = 3600000 %}
{% set day_ms = 86400000 %}

{# Replaces a work table's rows with those of its select. #}
{% macro fill(table) -%}
{{ clear(table) }}
insert into {{ table }} {{ select_of(table) }};
{{ analyze(table) }}
{%- endmacro %}

{% macro seconds(ms) %}({{ real(ms) }} / 1000){% endmacro %}

{# The wall clock of the database's zone, in milliseconds. #}
{% macro local_ms(ms) -%}
({{ ms }} + (select offset_ms from dbml_utc_offsets where until_ms > {{ ms }} order by until_ms {{ first_rows(1) }}))
{%- endmacro %}

{% macro local_time(ms) %}{{ plain_time(local_ms(ms)) }}{% endmacro %}

{# Days since 1970, and the ISO weekday of one. The shift, a whole number of weeks, keeps earlier dates positive. #}
{% macro day_number(ms) %}({{ quotient(ms ~ " + " ~ 700000 * day_ms, day_ms) }} - 700000){% endmacro %}
{% macro weekday(day) %}({{ remainder(day ~ " + 700003", 7) }} + 1){% endmacro %}

{# A duration for people to read: "45 s", "14 min", "3 h" or "12 days". #}
{% macro spoken(ms) -%}
case
    when {{ ms }} < 90000 then {{ text(whole(ms ~ " / 1000.0")) }} || ' s'
    when {{ ms }} < {{ 5 * hour_ms }} then {{ text(whole(ms ~ " / 60000.0")) }} || ' min'
    when {{ ms }} < {{ 3 * day_ms }} then {{ text(whole(ms ~ " / 3600000.0")) }} || ' h'
    else {{ text(whole(ms ~ " / 86400000.0")) }} || ' days'
end
{%- endmacro %}

{# The median of `value` in a group whose rows carry their rank from 1 and the group's size. #}
{% macro median(value, rank, size) -%}
avg(case when 2 * {{ rank }} between {{ size }} and {{ size }} + 2 then {{ real(value) }} end)
{%- endmacro %}

{# A procedural block. A line that ends in a semicolon would end the statement, so those inside get a mark after them. #}
{% macro one_statement() %}{{ caller() | trim | replace("; ", ";\n") | replace(";\n", "; /**/\n") }};{% endmacro %}

{# Queues, for the next refresh, the case_key of each row of the caller's select. #}
{% macro queue_cases() -%}
insert into dbml_case_queue (consumer, case_key)
select distinct 'refresh', case_key from ({{ caller() }}) incoming
where case_key is not null and (
    select 1 from dbml_case_queue queued where queued.consumer = 'refresh' and queued.case_key = incoming.case_key
) is null
{# Sorting makes every look-up come before the first insert, so none scans a table that is growing under it. #}
order by case_key;
{%- endmacro %}

{# The processes that wait for a consumer. #}
{% macro queued_processes(consumer) -%}
(select distinct process_key from dbml_process_queue where consumer = '{{ consumer }}')
{%- endmacro %}
