"""Flags, what they are judged against, lasting changes, and users' verdicts on cases."""

from dbml.database.ddl import (
    BIG,
    COUNT,
    FLAG,
    KEY,
    REAL,
    SENTENCE,
    WORD,
    create_index,
    create_table,
    optional,
    required,
)

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    create_flags()
    create_norms()
    create_exclusions()


def create_flags() -> None:
    create_table(
        "dbml_flags",
        required("case_key", KEY),
        required("activity_key", KEY),
        required("kind", WORD),
        required("flagged_ms", BIG),
        required("occurred_ms", BIG),
        required("measured", BIG),
        required("score", REAL),
        required("reason", SENTENCE),
        key="case_key, activity_key, kind",
    )
    create_index("dbml_flags_by_time", "dbml_flags", "flagged_ms")
    create_table(
        "dbml_watched_cases",
        required("case_key", KEY),
        required("due_ms", BIG),
        optional("checked_ms", BIG),
        key="case_key",
    )
    create_index("dbml_watched_cases_by_time", "dbml_watched_cases", "due_ms")
    create_table(
        "dbml_steps_to_compare",
        required("case_key", KEY),
        required("activity_key", KEY),
        required("ended_ms", BIG),
        required("net_ms", BIG),
        key="case_key, activity_key",
    )


def create_norms() -> None:
    create_table(
        "dbml_run_norms",
        required("process_key", KEY),
        required("fitted_ms", BIG),
        required("latest_ended_ms", BIG),
        required("run_count", COUNT),
        required("new_run_count", COUNT),
        required("usual_ms", REAL),
        optional("slow_limit", REAL),
        optional("fast_limit", REAL),
        key="process_key",
    )
    create_table(
        "dbml_weekday_effects",
        required("process_key", KEY),
        required("weekday", COUNT),
        required("effect", REAL),
        required("high_effect", REAL),
        required("low_effect", REAL),
        key="process_key, weekday",
    )
    create_table(
        "dbml_step_norms",
        required("activity_key", KEY),
        required("process_key", KEY),
        required("presence", REAL),
        required("usual_ms", REAL),
        required("usual_before_ms", REAL),
        optional("usual_rows", REAL),
        required("is_repeated", FLAG),
        required("follows_pace", FLAG),
        required("overrun_ratio", REAL),
        key="activity_key",
    )
    create_index("dbml_step_norms_by_process", "dbml_step_norms", "process_key")


def create_exclusions() -> None:
    create_table("dbml_case_overrides", required("case_key", KEY), required("is_kept", FLAG), key="case_key")
    create_table(
        "dbml_regime_starts",
        required("process_key", KEY),
        optional("started_ms", BIG),
        optional("usual_ms", REAL),
        optional("factor", REAL),
        required("set_by", WORD),
        optional("overridden_until_ms", BIG),
        required("checked_ms", BIG),
        key="process_key",
    )
