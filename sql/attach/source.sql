-- Keeps a read of a user's table harmless, and bounded in time. Most drivers keep the time too.
-- Where a database has no read-only transaction, nothing is ever committed.

-- name: read_only
{% if dialect == "sqlite" %}
begin;
{% elif dialect == "postgresql" %}
set transaction isolation level repeatable read, read only;
{% elif dialect == "oracle" %}
set transaction read only;
{% elif dialect == "mysql" %}
-- A TIMESTAMP comes in the session's zone, and does not name it.
set time_zone = '+00:00';
set session transaction isolation level repeatable read, read only;
start transaction;
{% elif dialect == "mssql" %}
set deadlock_priority low;
{% endif %}

-- name: limit_time
{% if dialect == "postgresql" %}
{{ run("schema/transactions#plan_quickly") }}
select set_config('lock_timeout', :lock_ms, true), set_config('statement_timeout', :statement_ms, true);
{% elif dialect == "mysql" %}
-- These two take no bind parameters here. MariaDB runs only the first comment, and MySQL only the second.
set /*M! max_statement_time = {{ statement_ms }} / 1000, */ /*!50708 max_execution_time = {{ statement_ms }}, */
    lock_wait_timeout = cast(ceiling({{ lock_ms }} / 1000) as unsigned);
{% elif dialect == "mssql" %}
set lock_timeout {{ lock_ms }};
{% endif %}
