"""Learned dependencies, runs that are triggered, and deadlines apart from calendars."""

from alembic import op

from dbml.database.ddl import BIG, COUNT, KEY, REAL, WORD, add_column, create_index, create_table, optional, required

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    for name, kind in (("support", COUNT), ("last_share", REAL), ("follow_share", REAL)):
        add_column("dbml_dependency_links", optional(name, kind))
    add_column("dbml_processes", optional("parents_origin", WORD))
    add_column("dbml_processes", optional("learned_ms", BIG))
    add_column("dbml_scheduled_runs", optional("trigger_kind", WORD))
    add_column("dbml_alert_items", optional("activity_key", KEY))
    create_deadlines()
    op.execute(
        "update dbml_processes set inferred_ms = null, parents_origin = "
        "(select min(d.origin) from dbml_dependency_links d where d.process_key = dbml_processes.process_key)"
    )
    # Processes with no calendar had no runs.
    op.execute(
        "insert into dbml_process_queue (consumer, process_key, from_ms) select 'runs', p.process_key, 0 "
        "from dbml_processes p where not exists (select 1 from dbml_schedule_rules r "
        "where r.process_key = p.process_key and r.calendar not in ('none', 'manual'))"
    )


def create_deadlines() -> None:
    create_table(
        "dbml_deadlines",
        required("process_key", KEY),
        required("activity_key", KEY),
        optional("deadline", WORD),
        optional("timezone", WORD),
        required("origin", WORD),
        optional("changed_ms", BIG),
        key="process_key, activity_key",
    )
    create_table(
        "dbml_step_deadlines",
        required("process_key", KEY),
        required("scheduled_ms", BIG),
        required("activity_key", KEY),
        required("deadline_ms", BIG),
        key="process_key, scheduled_ms, activity_key",
    )
    create_index("dbml_step_deadlines_by_time", "dbml_step_deadlines", "deadline_ms")
