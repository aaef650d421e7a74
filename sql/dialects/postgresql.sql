{# PostgreSQL's spelling of the macros that sqlite.sql explains. #}

{% macro least(a, b) %}least({{ a }}, {{ b }}){% endmacro %}
{% macro greatest(a, b) %}greatest({{ a }}, {{ b }}){% endmacro %}

{% macro real(value) %}cast({{ value }} as double precision){% endmacro %}
{% macro whole(value) %}cast({{ value }} as bigint){% endmacro %}
{% macro bigint(value) %}cast({{ value }} as bigint){% endmacro %}
{% macro text(value) %}cast({{ value }} as text){% endmacro %}

{% macro position_of(part, whole_text) %}strpos({{ whole_text }}, {{ part }}){% endmacro %}
{% macro number_or_null(value) -%}
case when {{ value }} ~ '^-?[0-9]*[.]?[0-9]+$' then {{ real(value) }} end
{%- endmacro %}

{% macro joined(value, separator, order) %}string_agg({{ value }}, '{{ separator }}' order by {{ order }}){% endmacro %}

{% macro quotient(a, b) %}(cast({{ a }} as bigint) / cast({{ b }} as bigint)){% endmacro %}
{% macro remainder(a, b) %}mod({{ a }}, {{ b }}){% endmacro %}

{% macro utc_time(ms) %}to_timestamp({{ real(ms) }} / 1000){% endmacro %}
{% macro plain_time(ms) %}({{ utc_time(ms) }} at time zone 'UTC'){% endmacro %}
{% macro plain_date(day) %}(date '1970-01-01' + cast({{ day }} as integer)){% endmacro %}
{% macro iso_date(day) %}to_char({{ plain_date(day) }}, 'YYYY-MM-DD'){% endmacro %}
{% macro day_of_month(day) %}cast(extract(day from {{ plain_date(day) }}) as integer){% endmacro %}
{% set clock_ms = "cast(extract(epoch from statement_timestamp()) * 1000 as bigint)" %}

{% set lookup = "join" %}
{% set from_nothing = "" %}
{% set materialized = "materialized" %}
{% macro first_rows(count) %}limit {{ count }}{% endmacro %}

{% macro join_first_rows(count, table, alias, key) -%}
cross join lateral (
    select * from {{ table }} {{ caller() }} limit {{ count }}
) {{ alias }}
{%- endmacro %}

{# The offset keeps the planner from hashing on the equalities and testing the range on every pair. #}
{% macro join_by_index(table, alias) -%}
cross join lateral (select * from {{ table }} {{ alias }} where {{ caller() }} offset 0) {{ alias }}
{%- endmacro %}
{% macro left_join_by_index(table, alias) -%}
left join lateral (select * from {{ table }} {{ alias }} where {{ caller() }} offset 0) {{ alias }} on true
{%- endmacro %}

{% macro clear(table) -%}
create temp table if not exists {{ table }} as {{ select_of(table) }} with no data;
{% if key_of(table) %}create index if not exists {{ table }}_key on {{ table }} ({{ key_of(table) }});{% endif %}
truncate {{ table }};
{%- endmacro %}

{# The blocks stay on one line, so that each stays one statement. #}
{% macro analyze(table) -%}
{% if table.startswith("dbml_work_") %}analyze {{ table }};{% else %}do $$ begin {{ analyze_as_owner(table, "false") }} end $$;{% endif %}
{%- endmacro %}
{% macro analyze_if_grown(table) -%}
do $$ begin if {{ about(table, "pg_relation_size(oid) > 2 * 8192.0 * relpages") }} then {{ analyze_as_owner(table, "true") }} end if; end $$;
{%- endmacro %}
{% macro analyze_as_owner(table, skip_locked) -%}
if {{ about(table, "pg_has_role(relowner, 'usage')") }} then analyze (skip_locked {{ skip_locked }}) {{ table }}; {# -#}
else perform dbml_analyze(to_regclass('{{ table }}'), {{ skip_locked }}); end if;
{%- endmacro %}
{% macro about(table, fact) %}(select {{ fact }} from pg_class where oid = to_regclass('{{ table }}')){% endmacro %}

{% macro install_view(view) %}create or replace view {{ view }} as {{ select_of(view) }};{% endmacro %}
{% macro drop_view(view) %}drop view if exists {{ view }};{% endmacro %}
{% macro install_work_table(table) %}{% endmacro %}
