-- Gives each name in dbml_work_names its key. The writer lock makes the greatest key plus a row number safe.
-- Keys are looked up row by row, so that the cost follows the batch and not the history.
{% macro key_of_name(table, key, column) -%}
(select known.{{ key }} from {{ table }} known where known.process_key = p.process_key and known.{{ column }} = n.name)
{%- endmacro %}
{% set names %}dbml_work_names n {{ lookup }} dbml_processes p on p.process = n.process{% endset %}

{% macro add_names(table, key, column) -%}
insert into {{ table }} ({{ key }}, process_key, {{ column }})
select (select coalesce(max({{ key }}), 0) from {{ table }}) + row_number() over (order by n.item), p.process_key, n.name
from {{ names }}
where {{ key_of_name(table, key, column) }} is null;
{%- endmacro %}

-- name: case_keys
insert into dbml_processes (process_key, process)
select (select coalesce(max(process_key), 0) from dbml_processes) + row_number() over (order by min(n.item)), n.process
from dbml_work_names n
where not exists (select 1 from dbml_processes p where p.process = n.process)
group by n.process;

{{ add_names("dbml_case_keys", "case_key", "case_id") }}

{% call queue_cases() %}
select {{ key_of_name("dbml_case_keys", "case_key", "case_id") }} as case_key from {{ names }}
{% endcall %}

select n.item, {{ key_of_name("dbml_case_keys", "case_key", "case_id") }} as case_key from {{ names }};

-- name: activity_keys
{{ add_names("dbml_activities", "activity_key", "activity") }}

select n.item, {{ key_of_name("dbml_activities", "activity_key", "activity") }} as activity_key from {{ names }};
