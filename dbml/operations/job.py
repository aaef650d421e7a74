"""Assembles the tick's own SQL files into a stored procedure, and schedules it inside the database."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from dbml.database.connection import Database
from dbml.database.health import stale_after
from dbml.database.names import quote_name
from dbml.database.schema import SQLPLUS_SETTINGS
from dbml.database.session import Session
from dbml.database.statements import (
    NOW_MARK,
    installed_sql_checksum,
    render,
    replace_binds,
    sql_environment,
)
from dbml.database.version import known_revisions
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.monitoring.parts import ESTIMATING, MODEL, OPENING, PUBLISHING, by_job
from dbml.sources.live.registry import update_job_statements
from dbml.times import MILLISECOND

MINUTE = timedelta(minutes=1)


class JobSql(NamedTuple):
    create_procedure: str
    mark_installed: str
    schedule: str


@dataclass(frozen=True)
class InstalledJob:
    """`to_schedule` says what is left for the DBA, if this role cannot or should not schedule the job."""

    procedure: str
    to_schedule: str | None


def install_job(database: Database, every: timedelta = MINUTE, *, native_onnx: bool = False) -> InstalledJob:
    """Create the procedure, compile the model in use, and schedule a tick at each multiple of `every`."""
    # Importing these loads ONNX Runtime, which `migrate` has no use for.
    from dbml.models.compiled import store_compiled
    from dbml.models.storage import active_model

    with database.writing() as session:
        sql = job_sql(database, every, native_onnx=native_onnx)
        refresh_changed(session)
        session.run_text(sql.mark_installed)
        store_compiled(session, active_model(session))
        update_job_statements(session)
        session.run_text(sql.create_procedure)
        if session.value("operations/job#may_schedule"):
            session.run_text(sql.schedule)
            return InstalledJob(procedure_name(database), None)
        (by_hand,) = session.execute(_schedule_by_hand(database.dialect, every))
        return InstalledJob(procedure_name(database), by_hand.scalar())


def follow_upgrade(database: Database) -> None:
    """If a job is installed, make its procedure again from this version's SQL. Its schedule stays as it is."""
    with database.writing() as session:
        if every_ms := session.value("models/compiled#job_interval"):
            # Oracle's procedure is only ever printed, so there it stops with a message until a DBA replaces it.
            if database.dialect == "postgresql":
                session.run_text(job_sql(database, every_ms * MILLISECOND).create_procedure)
            update_job_statements(session)


def uninstall_job(database: Database) -> None:
    with database.writing() as session:
        remove_job(database, session)
        session.run("operations/job#mark_removed")


def remove_job(database: Database, session: Session) -> None:
    session.execute(render("operations/job#remove", database.dialect, procedure=procedure_name(database)))


def job_script(database: Database, every: timedelta = MINUTE, *, native_onnx: bool = False) -> str:
    """What `install_job` runs, for psql or SQL*Plus. Nothing connects."""
    statements = list(job_sql(database, every, native_onnx=native_onnx))
    if database.schema:
        statements[:0] = render("schema/location#use", database.dialect, schema=_schema(database))
    if database.dialect == "oracle":
        return "".join([f"{SQLPLUS_SETTINGS}\n\n", *(f"{statement}\n/\n\n" for statement in statements), "COMMIT\n/\n"])
    return "".join(f"{statement};\n\n" for statement in ("begin", *statements, "commit"))


def job_sql(database: Database, every: timedelta, *, native_onnx: bool = False) -> JobSql:
    dialect = database.dialect
    if dialect == "sqlite":
        raise DbmlError("SQLite has no stored procedures and no scheduler. Use `dbml run`, or PostgreSQL or Oracle.")
    if every % MINUTE or timedelta(hours=1) % every:
        raise DbmlError("The database's scheduler needs whole minutes that divide an hour. Try --every 1m or 5m.")
    if native_onnx and dialect != "oracle":
        raise DbmlError("Only Oracle 23ai runs ONNX models itself. Leave out --native-onnx.")

    def pasted(statements: Iterable[str]) -> str:
        return "\n".join(replace_binds(statement, lambda name: f"tick_{name}") + ";" for statement in statements)

    template = sql_environment(dialect).get_template(f"operations/_{dialect}_job.sql")
    macros = vars(
        template.make_module(
            {
                "inline": lambda name: pasted(render(name, dialect)),
                "parts": by_job((*OPENING, *ESTIMATING, *PUBLISHING)),
                "model_part": MODEL,
                "procedure": procedure_name(database),
                "schema": _schema(database),
                "checksum": installed_sql_checksum(),
                "revision": known_revisions()[-1],
                "now_mark": NOW_MARK,
                "minutes": every // MINUTE,
                "cron_times": _cron_times(every),
                "schedule_by_hand": "".join(_schedule_by_hand(dialect, every)),
                "stale_after_ms": stale_after(every) // MILLISECOND,
                "native_onnx": native_onnx,
            }
        )
    )
    (mark_installed,) = render("operations/job#mark_installed", dialect, every_ms=str(every // MILLISECOND))
    return JobSql(macros["create_procedure"](), mark_installed, macros["schedule"]())


def procedure_name(database: Database) -> str:
    return f"{_schema(database)}.dbml_tick" if database.schema else "dbml_tick"


def _cron_times(every: timedelta) -> str:
    return "0 * * * *" if every == timedelta(hours=1) else f"*/{every // MINUTE} * * * *"


def _schedule_by_hand(dialect: str, every: timedelta) -> tuple[str, ...]:
    return render("operations/job#schedule_by_hand", dialect, cron_times=_cron_times(every))


def _schema(database: Database) -> str:
    return quote_name(database.schema, database.dialect) if database.schema else ""
