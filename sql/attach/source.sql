-- Keeps a read of a user's table harmless, and bounded in time. The drivers of SQLite and Oracle keep the time.

-- name: read_only
{% if dialect == "sqlite" %}
begin;
{% elif dialect == "postgresql" %}
set transaction isolation level repeatable read, read only;
{% else %}
set transaction read only;
{% endif %}

-- name: limit_time
{% if dialect == "postgresql" %}
{{ run("schema/transactions#plan_quickly") }}
select set_config('lock_timeout', :lock_ms, true), set_config('statement_timeout', :statement_ms, true);
{% endif %}
