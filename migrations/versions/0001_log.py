"""The raw log, and the caches that the refresh derives from it."""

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

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_settings()
    create_raw_log()
    create_event_caches()
    create_case_caches()
    create_statistics()


def create_settings() -> None:
    create_table(
        "dbml_state",
        required("only_row", KEY),
        required("sql_checksum", WORD),
        optional("timezone", WORD),
        optional("interval_level", REAL),
        key="only_row",
    )
    create_table("dbml_utc_offsets", required("until_ms", BIG), required("offset_ms", BIG), key="until_ms")
    create_table("dbml_t_quantiles", required("up_to_degrees", BIG), required("quantile", REAL), key="up_to_degrees")
    create_table("dbml_end_activities", required("process", NAME), required("activity", NAME))


def create_raw_log() -> None:
    create_table(
        "dbml_sources",
        required("source_key", KEY),
        required("name", SENTENCE),
        required("kind", WORD),
        optional("content_hash", WORD),
        optional("options", LONG_TEXT),
        required("loaded_ms", BIG),
        optional("row_count", BIG),
        optional("closed_running_after_ms", BIG),
        key="source_key",
    )
    create_table("dbml_processes", required("process_key", KEY), required("process", NAME), key="process_key")
    create_index("dbml_processes_by_name", "dbml_processes", "process", unique=True)
    create_table(
        "dbml_activities",
        required("activity_key", KEY),
        required("process_key", KEY),
        required("activity", NAME),
        key="activity_key",
    )
    create_index("dbml_activities_by_name", "dbml_activities", "process_key, activity", unique=True)
    create_table(
        "dbml_case_keys",
        required("case_key", KEY),
        required("process_key", KEY),
        required("case_id", NAME),
        key="case_key",
    )
    create_index("dbml_case_keys_by_id", "dbml_case_keys", "process_key, case_id", unique=True)
    create_table(
        "dbml_events",
        required("source_key", KEY),
        required("case_key", KEY),
        required("position", BIG),
        required("occurred_ms", BIG),
        required("fingerprint", BIG),
        optional("row_count", BIG),
        required("activity_key", KEY),
        required("event_type", WORD),
        optional("attributes", LONG_TEXT),
    )
    create_index("dbml_events_by_case", "dbml_events", "case_key, occurred_ms")
    create_table(
        "dbml_rejections",
        required("source_key", KEY),
        required("position", BIG),
        required("reason", SENTENCE),
        optional("raw_text", LONG_TEXT),
    )
    create_index("dbml_rejections_by_source", "dbml_rejections", "source_key, position")
    create_table("dbml_changed_cases", required("case_key", KEY), key="case_key")
    create_table("dbml_changed_processes", required("process_key", KEY), key="process_key")


def create_event_caches() -> None:
    create_table(
        "dbml_clean_events",
        required("case_key", KEY),
        required("occurred_ms", BIG),
        required("event_number", COUNT),
        required("activity_key", KEY),
        required("event_type", WORD),
        required("is_cancelled", FLAG),
        optional("closes_as", WORD),
        optional("row_count", BIG),
        required("source_key", KEY),
        required("position", BIG),
        key="case_key, occurred_ms, event_number",
    )
    create_table(
        "dbml_attempts",
        required("case_key", KEY),
        required("activity_key", KEY),
        required("start_number", COUNT),
        optional("end_number", COUNT),
        required("started_ms", BIG),
        optional("ended_ms", BIG),
        required("is_start_logged", FLAG),
        optional("outcome", WORD),
        optional("row_count", BIG),
        key="case_key, activity_key, start_number",
    )
    create_table(
        "dbml_closings",
        required("case_key", KEY),
        required("closed_ms", BIG),
        required("outcome", WORD),
        optional("reopened_ms", BIG),
        key="case_key, closed_ms",
    )
    create_table(
        "dbml_restart_gaps",
        required("case_key", KEY),
        required("until_ms", BIG),
        required("from_ms", BIG),
        required("known_ms", BIG),
        required("known_number", COUNT),
        key="case_key, until_ms",
    )


def create_case_caches() -> None:
    create_table(
        "dbml_case_facts",
        required("case_key", KEY),
        required("process_key", KEY),
        required("state", WORD),
        required("started_ms", BIG),
        optional("ended_ms", BIG),
        required("last_row_ms", BIG),
        required("local_day", COUNT),
        required("restart_ms", BIG),
        optional("net_ms", BIG),
        required("event_count", COUNT),
        required("error_count", COUNT),
        required("warning_count", COUNT),
        optional("past_ended_ms", BIG),
        optional("past_net_ms", BIG),
        key="case_key",
    )
    create_index("dbml_case_facts_by_end", "dbml_case_facts", "ended_ms, case_key")
    create_index("dbml_case_facts_by_last_row", "dbml_case_facts", "last_row_ms")
    create_index("dbml_case_facts_by_start", "dbml_case_facts", "process_key, started_ms")
    create_index("dbml_case_facts_by_past", "dbml_case_facts", "process_key, past_ended_ms, case_key")
    create_table(
        "dbml_step_facts",
        required("case_key", KEY),
        required("activity_key", KEY),
        required("started_ms", BIG),
        optional("ended_ms", BIG),
        optional("net_ms", BIG),
        required("attempt_count", COUNT),
        required("error_count", COUNT),
        optional("row_count", BIG),
        optional("past_before_ms", BIG),
        optional("past_net_ms", BIG),
        optional("past_after_ms", BIG),
        optional("past_error_count", COUNT),
        optional("past_row_count", BIG),
        key="case_key, activity_key",
    )
    create_table("dbml_silent_cases", required("case_key", KEY), required("state", WORD), key="case_key")
    create_table("dbml_case_marks", required("case_key", KEY), required("reason", WORD), key="case_key, reason")


def create_statistics() -> None:
    create_table("dbml_hung_limits", required("process_key", KEY), required("hung_after_ms", BIG), key="process_key")
    create_table(
        "dbml_weekday_facts",
        required("process_key", KEY),
        required("weekday", COUNT),
        required("case_count", COUNT),
        required("mean_ms", REAL),
        optional("stddev_ms", REAL),
        optional("mean_margin_ms", REAL),
        optional("usual_margin_ms", REAL),
        key="process_key, weekday",
    )
