"""Live tables that dbml follows, and what it remembers of their rows."""

from dbml.database.ddl import (
    BIG,
    FLAG,
    KEY,
    LONG_TEXT,
    NAME,
    SENTENCE,
    WORD,
    create_index,
    create_table,
    optional,
    required,
)

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    create_table(
        "dbml_attachments",
        required("name", WORD),
        required("is_followed", FLAG),
        required("definition", LONG_TEXT),
        key="name",
    )
    create_table(
        "dbml_live_logs",
        required("source_key", KEY),
        required("row_shape", WORD),
        required("read_number", BIG),
        optional("read_ms", BIG),
        optional("marked_ms", BIG),
        required("recent_from", BIG),
        required("next_recent_from", BIG),
        required("near_until", BIG),
        required("far_until", BIG),
        key="source_key",
    )
    create_table(
        "dbml_live_rows",
        required("source_key", KEY),
        required("position", BIG),
        optional("row_key", SENTENCE),
        required("digest", SENTENCE),
        optional("open_order", BIG),
        optional("case_key", KEY),
        optional("activity_key", KEY),
        optional("meaning", WORD),
        optional("logged_start_ms", BIG),
        optional("logged_end_ms", BIG),
        optional("start_ms", BIG),
        optional("end_ms", BIG),
        key="source_key, position",
    )
    create_index("dbml_live_rows_by_key", "dbml_live_rows", "source_key, row_key")
    create_index("dbml_live_rows_by_open", "dbml_live_rows", "source_key, open_order")
    create_table(
        "dbml_live_statuses",
        required("source_key", KEY),
        required("spelling", NAME),
        required("meaning", WORD),
        key="source_key, spelling",
    )
    create_table(
        "dbml_live_offsets",
        required("source_key", KEY),
        required("until_local_ms", BIG),
        required("offset_ms", BIG),
        required("repeat_ms", BIG),
        key="source_key, until_local_ms",
    )
