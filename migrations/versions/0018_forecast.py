"""The forecast gains a history, and two tables of one purpose become columns."""

from alembic import op

from dbml.database.ddl import BIG, FLAG, add_column, create_index, optional

revision = "0018"
down_revision = "0017"
retired_tables = ("dbml_forecast_state", "dbml_inferences")


def upgrade() -> None:
    fold_tables()
    create_index("dbml_run_forecasts_by_case", "dbml_run_forecasts", "case_key")


def fold_tables() -> None:
    for name, kind in (("present_ms", BIG), ("forecast_ms", BIG), ("is_live", FLAG), ("alerted_ms", BIG)):
        add_column("dbml_state", optional(name, kind))
        op.execute(f"update dbml_state set {name} = (select kept.{name} from dbml_forecast_state kept)")  # noqa: S608
    add_column("dbml_processes", optional("inferred_ms", BIG))
    op.execute(
        "update dbml_processes set inferred_ms = "
        "(select kept.inferred_ms from dbml_inferences kept where kept.process_key = dbml_processes.process_key)"
    )
    # They are fitted again at the next tick.
    op.execute("delete from dbml_habits")
