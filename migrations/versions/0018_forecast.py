"""The forecast gains a history and steps, and two tables of one purpose become columns."""

from alembic import op

from dbml.database.ddl import (
    BIG,
    BYTES,
    COUNT,
    FLAG,
    KEY,
    REAL,
    WORD,
    add_column,
    create_index,
    create_table,
    optional,
    required,
)

revision = "0018"
down_revision = "0017"
retired_tables = ("dbml_forecast_state", "dbml_inferences", "dbml_habits")


def upgrade() -> None:
    fold_tables()
    create_index("dbml_run_forecasts_by_case", "dbml_run_forecasts", "case_key")
    create_history()
    create_steps()
    # What dbml_habits held is fitted again at the next tick.
    create_table(
        "dbml_forecast_fits",
        required("process_key", KEY),
        required("kind", WORD),
        required("fitted_ms", BIG),
        optional("content", BYTES),
    )
    create_index("dbml_forecast_fits_by_process", "dbml_forecast_fits", "kind, process_key, fitted_ms", unique=True)


def create_steps() -> None:
    create_table(
        "dbml_step_links",
        required("process_key", KEY),
        required("activity_key", KEY),
        required("parent_key", KEY),
        required("origin", WORD),
        optional("support", COUNT),
        optional("last_share", REAL),
        key="process_key, activity_key, parent_key",
    )
    create_table(
        "dbml_latest_steps",
        required("run_number", COUNT),
        required("activity_key", KEY),
        required("state", WORD),
        *(optional(f"{name}_ms", BIG) for name in ("start", "eta", "low", "high", "deadline")),
        optional("run_probability", REAL),
        optional("miss_probability", REAL),
        required("is_critical", FLAG),
        optional("parent_key", KEY),
        key="run_number, activity_key",
    )


def create_history() -> None:
    create_table(
        "dbml_past_forecasts",
        required("process_key", KEY),
        required("run_key", BIG),
        required("activity_key", KEY),
        required("forecast_ms", BIG),
        optional("case_key", KEY),
        required("state", WORD),
        *(optional(f"{name}_ms", BIG) for name in ("start", "eta", "low", "high", "deadline")),
        optional("miss_probability", REAL),
        key="process_key, run_key, activity_key, forecast_ms",
    )
    create_index("dbml_past_forecasts_by_time", "dbml_past_forecasts", "forecast_ms")


def fold_tables() -> None:
    for name, kind in (("present_ms", BIG), ("forecast_ms", BIG), ("is_live", FLAG), ("alerted_ms", BIG)):
        add_column("dbml_state", optional(name, kind))
        op.execute(f"update dbml_state set {name} = (select kept.{name} from dbml_forecast_state kept)")  # noqa: S608
    add_column("dbml_processes", optional("inferred_ms", BIG))
    op.execute(
        "update dbml_processes set inferred_ms = "
        "(select kept.inferred_ms from dbml_inferences kept where kept.process_key = dbml_processes.process_key)"
    )
