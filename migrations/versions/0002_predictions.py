"""The model registry, calibration, and what a tick writes."""

from dbml.database.ddl import (
    BIG,
    BYTES,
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

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    create_registry()
    create_calibration()
    create_results()


def create_registry() -> None:
    create_table(
        "dbml_model_versions",
        required("model_key", KEY),
        required("task", WORD),
        required("family", WORD),
        required("format_version", COUNT),
        required("created_ms", BIG),
        required("trained_until_ms", BIG),
        required("trained_case_count", COUNT),
        optional("case_count", COUNT),
        optional("prediction_count", COUNT),
        optional("mae_seconds", REAL),
        optional("statistics_mae_seconds", REAL),
        optional("baseline_mae_seconds", REAL),
        optional("coverage", REAL),
        required("reason", SENTENCE),
        required("feature_names", LONG_TEXT),
        required("settings", LONG_TEXT),
        required("metrics", LONG_TEXT),
        key="model_key",
    )
    create_table(
        "dbml_model_parts",
        required("model_key", KEY),
        required("part", WORD),
        required("checksum", WORD),
        required("onnx", BYTES),
    )
    create_index("dbml_model_parts_by_model", "dbml_model_parts", "model_key, part", unique=True)
    create_table(
        "dbml_model_cases",
        required("model_key", KEY),
        required("case_key", KEY),
        required("is_held_out", FLAG),
        key="model_key, case_key",
    )
    create_table(
        "dbml_model_processes", required("model_key", KEY), required("process_key", KEY), key="model_key, process_key"
    )
    create_table(
        "dbml_active_models", required("task", WORD), optional("model_key", KEY), required("since_ms", BIG), key="task"
    )
    # Every move of that pointer. A rollback returns to the change that undo_number names.
    create_table(
        "dbml_model_changes",
        required("change_number", KEY),
        required("task", WORD),
        optional("model_key", KEY),
        optional("undo_number", KEY),
        required("changed_ms", BIG),
        required("reason", SENTENCE),
        key="change_number",
    )


def create_calibration() -> None:
    create_table(
        "dbml_residuals",
        required("model_key", KEY),
        required("process_key", KEY),
        required("case_key", KEY),
        required("sample_number", COUNT),
        required("ended_ms", BIG),
        required("residual", REAL),
        required("weight", REAL),
        required("is_from_training", FLAG),
        key="model_key, process_key, case_key, sample_number",
    )
    create_table(
        "dbml_calibration",
        required("model_key", KEY),
        required("process_key", KEY),
        required("low_factor", REAL),
        required("high_factor", REAL),
        key="model_key, process_key",
    )


def create_results() -> None:
    for table, key, reason in (
        ("dbml_scores", "case_key, scored_ms", []),
        ("dbml_latest_scores", "case_key", [required("reason", SENTENCE)]),
    ):
        create_table(
            table,
            required("case_key", KEY),
            required("scored_ms", BIG),
            required("model_key", KEY),
            required("state", WORD),
            required("started_ms", BIG),
            required("elapsed_ms", BIG),
            optional("remaining_ms", BIG),
            optional("low_ms", BIG),
            optional("high_ms", BIG),
            optional("below_ms", BIG),
            optional("above_ms", BIG),
            optional("baseline_ms", BIG),
            optional("usual_ms", BIG),
            *reason,
            key=key,
        )
    create_index("dbml_scores_by_time", "dbml_scores", "scored_ms")
    create_table(
        "dbml_case_errors",
        required("case_key", KEY),
        required("model_key", KEY),
        required("process_key", KEY),
        required("ended_ms", BIG),
        required("prediction_count", COUNT),
        required("covered_count", COUNT),
        required("error_ms", REAL),
        required("baseline_error_ms", REAL),
        key="case_key, model_key",
    )
    create_table(
        "dbml_job_health",
        required("job", NAME),
        optional("success_ms", BIG),
        optional("error_ms", BIG),
        optional("last_error", SENTENCE),
        optional("rows_behind", BIG),
        optional("stale_after_ms", BIG),
        key="job",
    )
