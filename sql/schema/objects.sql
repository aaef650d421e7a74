-- What the database's own catalog says about dbml's objects.

-- name: columns
{% if dialect == "sqlite" %}
select m.name, m.type = 'view', c.name
from sqlite_master m, pragma_table_info(m.name) c
where m.type in ('table', 'view')
order by m.type, m.name, c.cid;
{% endif %}

-- name: dependents
-- One row per view and object that it reads. On SQLite, the view's text stands for what it reads.
{% if dialect == "sqlite" %}
select name, lower(sql) from sqlite_master where type = 'view';
{% elif dialect == "postgresql" %}
select distinct cast(cast(rule.ev_class as regclass) as text), used.relname
from pg_depend d
join pg_rewrite rule on d.classid = cast('pg_rewrite' as regclass) and rule.oid = d.objid
join pg_class used on d.refclassid = cast('pg_class' as regclass) and used.oid = d.refobjid
where pg_table_is_visible(used.oid) and used.relname like 'dbml%';
{% else %}
select lower(name), lower(referenced_name)
from all_dependencies
where type = 'VIEW' and referenced_owner = sys_context('userenv', 'current_schema');
{% endif %}

-- name: drop
{% for view in views | default([]) %}
drop view {{ view }};
{% endfor %}
{% for table in tables | default([]) %}
drop table {{ table }};
{% endfor %}

-- name: drop_retired
{% for table in tables | default([]) %}
{% if dialect == "oracle" %}
begin execute immediate 'drop table {{ table }}'; exception when others then if sqlcode <> -942 then raise; end if; end;;
{% else %}
drop table if exists {{ table }};
{% endif %}
{% endfor %}
