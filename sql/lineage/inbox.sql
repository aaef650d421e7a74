-- OpenLineage events that have been acknowledged, and are not yet in the log. A row holds those of one commit.

-- name: begin_apart
{% if dialect == "sqlite" %}
pragma journal_mode = wal;
pragma synchronous = full;
begin immediate;
create table if not exists dbml_lineage_inbox (
    group_id text primary key, received_ms integer not null, event_count integer not null, events text not null
);
{% endif %}

-- name: add
insert into dbml_lineage_inbox (group_id, received_ms, event_count, events) values (:group_id, :now_ms, :event_count, :events);

-- name: count
select coalesce(sum(event_count), 0) from dbml_lineage_inbox;

-- name: oldest
select i.group_id, i.events
from (
    select group_id, sum(event_count) over (order by received_ms, group_id) - event_count as earlier_count
    from dbml_lineage_inbox
) counted
join dbml_lineage_inbox i on i.group_id = counted.group_id
where counted.earlier_count < :about_count
order by counted.earlier_count;

-- name: remove
delete from dbml_lineage_inbox where group_id = :group_id;
