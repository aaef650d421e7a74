-- The target and control groups.
{% macro incidents_of(entity_key, after_ms, until_ms) -%}
(
    -- An incident that was loaded twice, or has several kinds, counts once.
    select count(distinct r.occurred_ms)
    from dbml_entity_rows r
    where r.entity_key = {{ entity_key }} and r.series_key in (select series_key from dbml_series where role = 'incident')
        and r.occurred_ms > {{ after_ms }} and r.occurred_ms <= {{ until_ms }}
)
{%- endmacro %}

-- name: experiment
select control_share, control_attributes as attribute_names, control_seed as seed from dbml_state where control_share is not null;

-- name: start
update dbml_state set control_share = :control_share, control_attributes = :attribute_names, control_seed = :seed;

-- name: stop
delete from dbml_risk_members;
update dbml_state set control_share = null, control_attributes = null, control_seed = null;

-- name: attribute_names
select name from dbml_series where role = 'attribute' order by name;

-- name: newcomers
select e.entity_key, e.entity, {{ incidents_of("e.entity_key", bigint(":now_ms") ~ " - " ~ 365 * day_ms, ":now_ms") }} as incident_count
from dbml_entities e
left join dbml_risk_members m on m.entity_key = e.entity_key
where m.entity_key is null;

-- name: attribute
select a.entity_key, a.number_value, a.label
from dbml_series s
join dbml_entity_attributes a on a.series_key = s.series_key
where s.role = 'attribute' and s.name = :name
order by a.load_number;

-- name: strata
select stratum, count(*) as entity_count, max(assigned_ms) as assigned_ms from dbml_risk_members group by stratum;

-- name: observe
update dbml_risk_members
set observed_ms = {{ greatest(bigint(":until_ms") ~ " - assigned_ms", 0) }},
    incident_count = {{ incidents_of("dbml_risk_members.entity_key", "dbml_risk_members.assigned_ms", ":until_ms") }}
where observed_ms <> {{ greatest(bigint(":until_ms") ~ " - assigned_ms", 0) }}
    or incident_count <> {{ incidents_of("dbml_risk_members.entity_key", "dbml_risk_members.assigned_ms", ":until_ms") }};

-- name: rates
select * from dbml_risk_groups order by group_name desc;
