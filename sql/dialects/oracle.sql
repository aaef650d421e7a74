{# Oracle's spelling of the macros that sqlite.sql explains. #}

{% macro least(a, b) %}least({{ a }}, {{ b }}){% endmacro %}
{% macro greatest(a, b) %}greatest({{ a }}, {{ b }}){% endmacro %}

{% macro real(value) %}cast({{ value }} as binary_double){% endmacro %}
{% macro whole(value) %}cast({{ value }} as number(19)){% endmacro %}
{% macro bigint(value) %}cast({{ value }} as number(19)){% endmacro %}
{% macro text(value) %}cast({{ value }} as varchar2(4000)){% endmacro %}

{% macro position_of(part, whole_text) %}instr({{ whole_text }}, {{ part }}){% endmacro %}
{# The session's decimal mark may be a comma. #}
{% macro number_or_null(value) -%}
case when regexp_like({{ value }}, '^-?[0-9]*[.]?[0-9]+$')
    then to_binary_double(replace({{ value }}, '.', substr(to_char(0.5, 'FM0D0'), 2, 1)))
end
{%- endmacro %}

{# The outer cut leaves callers room to add a few characters. #}
{% macro joined(value, separator, order) -%}
substrb(listagg({{ value }}, '{{ separator }}' on overflow truncate) within group (order by {{ order }}), 1, 3900)
{%- endmacro %}

{% macro quotient(a, b) %}trunc(({{ a }}) / ({{ b }})){% endmacro %}
{% macro remainder(a, b) %}mod({{ a }}, {{ b }}){% endmacro %}

{# Days and seconds are added apart, because an interval's leading field holds only nine digits. #}
{% macro utc_time(ms) -%}
(timestamp '1970-01-01 00:00:00' + numtodsinterval(trunc(({{ ms }}) / 86400000), 'DAY')
    + numtodsinterval(mod({{ ms }}, 86400000) / 1000, 'SECOND'))
{%- endmacro %}
{% macro plain_time(ms) %}{{ utc_time(ms) }}{% endmacro %}
{% macro plain_date(day) %}(date '1970-01-01' + ({{ day }})){% endmacro %}
{% macro iso_date(day) %}to_char({{ plain_date(day) }}, 'YYYY-MM-DD'){% endmacro %}
{% macro day_of_month(day) %}extract(day from {{ plain_date(day) }}){% endmacro %}
{% set clock_ms = "round((cast(sys_extract_utc(systimestamp) as date) - date '1970-01-01') * 86400000)" %}

{% set lookup = "join" %}
{% set from_nothing = "from dual" %}
{% set materialized = "" %}
{% macro first_rows(count) %}fetch first {{ count }} rows only{% endmacro %}

{% macro join_first_rows(count, table, alias, key) -%}
cross apply (
    select * from {{ table }} {{ caller() }} fetch first {{ count }} rows only
) {{ alias }}
{%- endmacro %}

{% macro join_by_index(table, alias) %}join {{ table }} {{ alias }} on {{ caller() }}{% endmacro %}
{% macro left_join_by_index(table, alias) %}left join {{ table }} {{ alias }} on {{ caller() }}{% endmacro %}

{# DDL would commit, so work tables are global temporary tables that `migrate` installs. #}
{% macro clear(table) %}delete from {{ table }};{% endmacro %}

{% macro analyze(table) %}{% endmacro %}
{% macro analyze_if_grown(table) %}{% endmacro %}

{# Replacing a view keeps its grants, and nothing stops a table from changing under it. #}
{% macro install_view(view) %}create or replace view {{ view }} as {{ select_of(view) }};{% endmacro %}
{% macro drop_view(view) %}{% endmacro %}

{# Oracle 19c has no `drop table if exists`. The block stays on one line, so that it stays one statement. #}
{% macro install_work_table(table) -%}
begin execute immediate 'drop table {{ table }}'; exception when others then if sqlcode <> -942 then raise; end if; end;;
create global temporary table {{ table }} on commit delete rows as select * from ({{ select_of(table) }}) where 1 = 0;
{# The copy inherits `not null` from the columns that it selects, and callers leave some of them empty. #}
{% set strict_columns = "select column_name from all_tab_columns where owner = sys_context('userenv', 'current_schema') and table_name = '" ~ table | upper ~ "' and nullable = 'N'" %}
begin for c in ({{ strict_columns }}) loop execute immediate 'alter table {{ table }} modify (' || c.column_name || ' null)'; end loop; end;;
{% if key_of(table) %}create index {{ table }}_key on {{ table }} ({{ key_of(table) }});{% endif %}
{%- endmacro %}
