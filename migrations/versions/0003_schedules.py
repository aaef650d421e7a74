"""Schedules and their runs, the forecast, and the alert outbox."""

from dbml.database.ddl import (
    BIG,
    COUNT,
    FLAG,
    KEY,
    LONG_TEXT,
    NAME,
    REAL,
    SENTENCE,
    WORD,
    create_index,
    create_table,
    optional,
    required,
)

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    create_schedules()
    create_runs()
    create_forecast()
    create_alerts()


def create_schedules() -> None:
    create_table(
        "dbml_schedule_rules",
        required("process_key", KEY),
        required("calendar", SENTENCE),
        optional("deadline", WORD),
        optional("timezone", WORD),
        optional("waits_for_file", NAME),
        required("origin", WORD),
        optional("effective_ms", BIG),
        optional("planned_from_ms", BIG),
        optional("planned_until_ms", BIG),
        key="process_key",
    )
    create_table(
        "dbml_dependency_links",
        required("process_key", KEY),
        required("parent_key", KEY),
        required("origin", WORD),
        key="process_key, parent_key",
    )
    create_table(
        "dbml_holidays", required("holiday_day", COUNT), required("source_key", KEY), key="holiday_day, source_key"
    )
    create_table("dbml_inferences", required("process_key", KEY), required("inferred_ms", BIG), key="process_key")


def create_runs() -> None:
    create_table(
        "dbml_scheduled_runs",
        required("process_key", KEY),
        required("scheduled_ms", BIG),
        required("until_ms", BIG),
        optional("deadline_ms", BIG),
        optional("file_arrived_ms", BIG),
        required("is_inferred", FLAG),
        key="process_key, scheduled_ms",
    )
    create_index("dbml_scheduled_runs_by_until", "dbml_scheduled_runs", "until_ms")
    create_table(
        "dbml_case_runs",
        required("case_key", KEY),
        required("process_key", KEY),
        required("started_ms", BIG),
        optional("scheduled_ms", BIG),
        key="case_key",
    )
    create_index("dbml_case_runs_by_run", "dbml_case_runs", "process_key, scheduled_ms")
    create_index("dbml_case_runs_by_start", "dbml_case_runs", "process_key, started_ms")
    create_table("dbml_changed_runs", required("process_key", KEY), required("from_ms", BIG))


def create_forecast() -> None:
    create_table(
        "dbml_forecast_state",
        required("only_row", KEY),
        optional("present_ms", BIG),
        optional("forecast_ms", BIG),
        optional("is_live", FLAG),
        optional("alerted_ms", BIG),
        key="only_row",
    )
    create_table(
        "dbml_habits",
        required("process_key", KEY),
        required("fitted_ms", BIG),
        required("habits", SENTENCE),
        key="process_key",
    )
    create_table(
        "dbml_run_forecasts",
        required("run_number", COUNT),
        required("process_key", KEY),
        optional("scheduled_ms", BIG),
        optional("case_key", KEY),
        required("state", WORD),
        optional("start_ms", BIG),
        optional("eta_ms", BIG),
        optional("low_ms", BIG),
        optional("high_ms", BIG),
        optional("deadline_ms", BIG),
        optional("miss_probability", REAL),
        optional("trouble_ms", BIG),
        optional("parent_number", COUNT),
        optional("root_number", COUNT),
        optional("cause_number", COUNT),
        optional("waiting_on", SENTENCE),
        optional("reason", SENTENCE),
        key="run_number",
    )


def create_alerts() -> None:
    create_table(
        "dbml_alert_states",
        required("topic", SENTENCE),
        required("kind", WORD),
        required("subject", SENTENCE),
        required("cause", SENTENCE),
        optional("process_key", KEY),
        optional("scheduled_ms", BIG),
        optional("case_key", KEY),
        required("raised_ms", BIG),
        optional("clear_since_ms", BIG),
    )
    create_table(
        "dbml_alert_messages",
        required("message_key", KEY),
        required("message_id", WORD),
        required("raised_ms", BIG),
        required("kind", WORD),
        required("title", SENTENCE),
        required("body", LONG_TEXT),
        optional("due_ms", BIG),
        optional("expires_ms", BIG),
        required("attempt_count", COUNT),
        optional("reached_targets", NAME),
        optional("delivered_ms", BIG),
        optional("last_error", SENTENCE),
        key="message_key",
    )
    create_index("dbml_alert_messages_by_due", "dbml_alert_messages", "due_ms")
    create_table(
        "dbml_alert_items",
        required("message_key", KEY),
        required("item_number", COUNT),
        required("kind", WORD),
        required("subject", SENTENCE),
        required("cause", SENTENCE),
        required("detail", SENTENCE),
        optional("process_key", KEY),
        optional("case_key", KEY),
        key="message_key, item_number",
    )
