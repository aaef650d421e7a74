"""Targets known by a key, an end to retries, and one table for every alert and whether it is still open."""

from alembic import op

from dbml.database.ddl import BIG, COUNT, LONG_TEXT, SENTENCE, WORD, add_column, create_index, has_column, optional

revision = "0019"
down_revision = "0018"
retired_tables = ("dbml_alert_states", "dbml_risk_announcements")


def upgrade() -> None:
    key_targets()
    keep_states_with_items()


def key_targets() -> None:
    add_column("dbml_state", optional("alert_salt", WORD))
    add_column("dbml_alert_messages", optional("settled_targets", LONG_TEXT))
    add_column("dbml_alert_messages", optional("failed_tick_count", COUNT))
    add_column("dbml_alert_messages", optional("failing_since_ms", BIG))
    add_column("dbml_alert_messages", optional("given_up_ms", BIG))
    if has_column("dbml_alert_messages", "reached_targets"):
        # Only a sender knows the URLs, so it is the one that turns these positions into keys.
        op.execute("update dbml_alert_messages set settled_targets = reached_targets where due_ms is not null")
        op.execute("alter table dbml_alert_messages drop column reached_targets")


def keep_states_with_items() -> None:
    add_column("dbml_alert_items", optional("topic", SENTENCE))
    add_column("dbml_alert_items", optional("scheduled_ms", BIG))
    add_column("dbml_alert_items", optional("clear_since_ms", BIG))
    create_index("dbml_alert_items_by_topic", "dbml_alert_items", "topic")
    op.execute("delete from dbml_alert_items where message_key = 0")
    op.execute(
        "insert into dbml_alert_items (message_key, item_number, kind, subject, cause, detail, process_key, case_key, "
        "topic, scheduled_ms, clear_since_ms) "
        "select 0, row_number() over (order by raised_ms, topic), kind, subject, cause, '-', process_key, case_key, "
        "topic, scheduled_ms, clear_since_ms from dbml_alert_states"
    )
    op.execute(
        "insert into dbml_alert_items (message_key, item_number, kind, subject, cause, detail, topic) "
        "select 0, (select count(*) from dbml_alert_states) + row_number() over (order by task, subject_key), "
        "case task when 'incident_risk' then 'incident_risk' else 'failure_risk' end, '-', '-', '-', "
        "task || '/' || subject_key from dbml_risk_announcements"
    )
