{# What differs between databases. The three files in this folder define the same names; this one explains them. #}

{# The databases disagree on null arguments, so pass none. #}
{% macro least(a, b) %}min({{ a }}, {{ b }}){% endmacro %}
{% macro greatest(a, b) %}max({{ a }}, {{ b }}){% endmacro %}

{# Casts. `whole` rounds. Cast a whole number before it meets 0.25 or the like, or PostgreSQL computes in slow decimals. #}
{% macro real(value) %}cast({{ value }} as real){% endmacro %}
{% macro whole(value) %}cast(round({{ value }}) as integer){% endmacro %}
{% macro bigint(value) %}cast({{ value }} as integer){% endmacro %}
{% macro text(value) %}cast({{ value }} as text){% endmacro %}

{# Where `part` starts in a text, from 1, or else 0; and a text as a number, or null if it is not a plain one. #}
{% macro position_of(part, whole_text) %}instr({{ whole_text }}, {{ part }}){% endmacro %}
{% macro number_or_null(value) -%}
case when {{ value }} glob '*[0-9]' and {{ value }} not glob '*[^0-9.-]*'
    and {{ value }} not glob '?*-*' and {{ value }} not glob '*.*.*' then cast({{ value }} as real)
end
{%- endmacro %}

{# An aggregate that joins texts in `order`. SQLite takes them as they come, so select them in that order too. #}
{% macro joined(value, separator, order) %}group_concat({{ value }}, '{{ separator }}'){% endmacro %}

{# Division of whole numbers that are not negative. #}
{% macro quotient(a, b) %}(({{ a }}) / ({{ b }})){% endmacro %}
{% macro remainder(a, b) %}(({{ a }}) % ({{ b }})){% endmacro %}

{# Epoch milliseconds as a UTC timestamp, or as one without a zone; days since the epoch as a date. #}
{% macro utc_time(ms) %}strftime('%Y-%m-%d %H:%M:%f', ({{ ms }}) / 1000.0, 'unixepoch'){% endmacro %}
{% macro plain_time(ms) %}{{ utc_time(ms) }}{% endmacro %}
{% macro plain_date(day) %}date(({{ day }}) * 86400, 'unixepoch'){% endmacro %}
{% macro iso_date(day) %}{{ plain_date(day) }}{% endmacro %}
{% macro day_of_month(day) %}cast(strftime('%d', ({{ day }}) * 86400, 'unixepoch') as integer){% endmacro %}
{% set clock_ms = "((julianday('now') - 2440587.5) * 86400000)" %}

{# A join whose left side is the small one. SQLite keeps the order of a cross join. #}
{% set lookup = "cross join" %}
{% set from_nothing = "" %}
{% set materialized = "materialized" %}
{% macro first_rows(count) %}limit {{ count }}{% endmacro %}

{# Joins, to each row so far, the first rows of `table` by the caller's where and order by. `key` lists its key columns. #}
{% macro join_first_rows(count, table, alias, key) -%}
cross join {{ table }} {{ alias }} on ({{ alias }}.{{ key | replace(", ", ", " ~ alias ~ ".") }}) in (
    select {{ key }} from {{ table }} {{ caller() }} limit {{ count }}
)
{%- endmacro %}

{# Joins `table` by the caller's condition, always through an index, however many rows the planner expects. #}
{% macro join_by_index(table, alias) %}cross join {{ table }} {{ alias }} on {{ caller() }}{% endmacro %}
{% macro left_join_by_index(table, alias) %}left join {{ table }} {{ alias }} on {{ caller() }}{% endmacro %}

{# Makes a work table exist, empty. #}
{% macro clear(table) -%}
create temp table if not exists {{ table }} as select * from ({{ select_of(table) }}) limit 0;
{% if key_of(table) %}create index if not exists temp.{{ table }}_key on {{ table }} ({{ key_of(table) }});{% endif %}
delete from {{ table }};
{%- endmacro %}

{# Tells the planner the size of a table that was just filled. #}
{% macro analyze(table) %}{% endmacro %}
{# The same for a lasting table, but only once it has doubled, as it may within the transaction of a large load. #}
{% macro analyze_if_grown(table) %}{% endmacro %}

{% macro install_view(view) -%}
drop view if exists {{ view }};
create view {{ view }} as {{ select_of(view) }};
{%- endmacro %}
{% macro drop_view(view) %}drop view if exists {{ view }};{% endmacro %}
{% macro install_work_table(table) %}{% endmacro %}
