"""One profile takes the place of the norms. Regimes and hung limits become columns of their process."""

from typing import Any

from alembic import op
from sqlalchemy.types import TypeEngine

from dbml.database.ddl import BIG, COUNT, FLAG, KEY, REAL, WORD, add_column, create_table, optional, required

revision = "0015"
down_revision = "0014"
retired_tables = ("dbml_run_norms", "dbml_step_norms", "dbml_weekday_effects", "dbml_hung_limits", "dbml_regime_starts")

REGIME_COLUMNS: dict[str, TypeEngine[Any]] = {
    "started_ms": BIG,
    "usual_ms": REAL,
    "factor": REAL,
    "set_by": WORD,
    "overridden_until_ms": BIG,
    "checked_ms": BIG,
}


def upgrade() -> None:
    drop_old_view()
    create_profiles()
    carry_norms_over()
    add_column("dbml_processes", optional("profiled_ms", BIG))
    add_column("dbml_processes", optional("hung_after_ms", BIG))
    copy_to_processes("hung_after_ms", "dbml_hung_limits", "hung_after_ms")
    for name, column_type in REGIME_COLUMNS.items():
        add_column("dbml_processes", optional(f"regime_{name}", column_type))
        copy_to_processes(f"regime_{name}", "dbml_regime_starts", name)


def drop_old_view() -> None:
    if op.get_context().dialect.name == "oracle":
        op.execute(
            "begin execute immediate 'drop view dbml_logic_hung_limits'; "
            "exception when others then if sqlcode <> -942 then raise; end if; end;"
        )
    else:
        op.execute("drop view if exists dbml_logic_hung_limits")


def create_profiles() -> None:
    create_table(
        "dbml_profiles",
        required("process_key", KEY),
        required("activity_key", KEY),
        required("weekday", COUNT),
        optional("run_count", COUNT),
        required("run_share", REAL),
        required("usual_ms", BIG),
        optional("low_ms", BIG),
        optional("high_ms", BIG),
        required("weekday_effect", REAL),
        required("weekday_share", REAL),
        optional("usual_before_ms", BIG),
        optional("usual_rows", REAL),
        required("is_repeated", FLAG),
        optional("follows_pace", FLAG),
        optional("slow_limit", REAL),
        optional("fast_limit", REAL),
        key="process_key, activity_key, weekday",
    )


def carry_norms_over() -> None:
    """Reports show these until the next tick, which fits every profile and its limits."""
    op.execute("delete from dbml_profiles")
    op.execute(
        "insert into dbml_profiles (process_key, activity_key, weekday, run_count, run_share, usual_ms, "
        "weekday_effect, weekday_share, usual_before_ms, usual_rows, is_repeated) "
        "select process_key, 0, 0, run_count, 1, round(usual_ms), 0, 1, null, null, 0 from dbml_run_norms union all "
        "select process_key, activity_key, 0, null, presence, round(usual_ms), 0, 0, round(usual_before_ms), "
        "usual_rows, is_repeated from dbml_step_norms"
    )


def copy_to_processes(column: str, table: str, source: str) -> None:
    kept = f"select kept.{source} from {table} kept where kept.process_key = dbml_processes.process_key"  # noqa: S608
    op.execute(f"update dbml_processes set {column} = ({kept})")  # noqa: S608
