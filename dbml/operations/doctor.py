"""Checks an installation, and names the fix for each thing that is wrong.

Each check imports what it needs, so that a broken library does not stop the one that names it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from sqlalchemy.exc import DBAPIError

from dbml.alerts.delivery import alert_urls
from dbml.alerts.targets import URL_VARIABLE, open_targets
from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.errors import DbmlError
from dbml.libraries import require_library
from dbml.times import DAY_MS, from_ms, now_ms

LEAST_VERSIONS = {"sqlite": (3, 35), "postgresql": (12,), "oracle": (19,)}
MOST_CLOCK_GAP_SECONDS = 30
OTHER_LIBRARIES = {
    "onnxruntime": "Scoring",
    "scipy.stats": "Training",
    "onnx": "Training",
    "optuna": "Tuning",
    "matplotlib": "A report",
    "apprise": "Sending alerts",
}


@dataclass(frozen=True)
class Check:
    """A note is worth knowing, but nothing is broken."""

    name: str
    verdict: Literal["ok", "note", "problem"]
    message: str


class _NoteError(Exception):
    """Ends a check with a note."""


def doctor(database: Database) -> list[Check]:
    """Nothing is written. Without a connection and a current schema, the other checks are left out."""
    checks = []
    for name, check in CHECKS.items():
        try:
            checks.append(Check(name, "ok", check(database)))
        except _NoteError as note:
            checks.append(Check(name, "note", str(note)))
        except Exception as error:
            checks.append(Check(name, "problem", describe(error)))
            if name in {"database", "schema"}:
                break
    return checks


def _libraries(_: Database) -> str:
    from dbml.learning.families.catalog import FAMILIES

    users = {library: f"The {name} family" for name in reversed(FAMILIES) for library in FAMILIES[name].libraries}
    faults = []
    for library, user in (users | OTHER_LIBRARIES).items():
        try:
            # Only the deep extra brings torch.
            if library != "torch" or find_spec(library):
                require_library(library, user)
        except DbmlError as fault:
            faults.append(str(fault))
    if faults:
        raise DbmlError(" ".join(faults))
    return "The libraries for training, scoring and alerts can be imported."


def _database(database: Database) -> str:
    if database.is_new_file:
        raise DbmlError(f"{database.name} does not exist. Check --db and DBML_URL, or start with `dbml load FILE`.")
    with database.connect() as connection:
        version, least = connection.dialect.server_version_info or (), LEAST_VERSIONS[database.dialect]
    if version < least:
        raise DbmlError(f"This is version {_dotted(version)}. Upgrade it to {_dotted(least)} or later.")
    return f"{database.name}, version {_dotted(version)}"


def _schema(database: Database) -> str:
    with database.reading() as session:
        try:
            session.run("operations/doctor#functions")
        except DBAPIError:
            raise DbmlError(
                "This SQLite was built without math functions. Use a Python whose SQLite has them."
            ) from None
    return "The tables and views are up to date."


def _rights(database: Database) -> str:
    with database.reading() as session:
        try:
            session.run("operations/doctor#rights")
        except DBAPIError as error:
            fix = (
                "Make the file and its folder writable."
                if session.dialect == "sqlite"
                else "See `dbml migrate --grants`."
            )
            raise DbmlError(f"This user cannot run a tick. {describe(error).splitlines()[0]}. {fix}") from None
    return "This user can run a tick."


def _clock(database: Database) -> str:
    with database.reading() as session:
        gap = abs(float(session.value("operations/doctor#clock")) - now_ms()) / 1000
    if gap > MOST_CLOCK_GAP_SECONDS:
        raise DbmlError(f"This machine's clock and the database's are {gap:.0f} s apart. Synchronise both with NTP.")
    return "This machine and the database agree on the time."


def _log(database: Database) -> str:
    with database.reading() as session:
        (log,) = session.rows("operations/doctor#log")
    if not log.case_count and not log.entity_count:
        raise _NoteError("There are no cases yet. Run `dbml load FILE` or `dbml attach`.")
    if log.case_count and not log.ended_count:
        raise DbmlError(
            "No case has ever ended, so nothing can be predicted. Mark ends with case_end rows, "
            "end_activities in dbml.toml, or `dbml load --closed`."
        )
    if log.rejected_count:
        raise _NoteError(f"{log.rejected_count:,} rows were rejected. dbml_rejected_events says why.")
    return f"{log.case_count:,} cases."


def _measures(database: Database) -> str:
    from dbml.sources.measures.coverage import read_coverage

    with database.reading() as session:
        coverage = read_coverage(session)
    measured_ms, covered_ms = coverage.last_measure_ms, coverage.last_incident_ms
    if measured_ms is None:
        return "There are no measures."
    if covered_ms is None:
        raise _NoteError(
            "There are measures but no incidents, so nothing is labelled. Load some with --kind incidents."
        )
    if notes := coverage.notes():
        raise _NoteError(" ".join(notes))
    return (
        f"Measures reach {from_ms(measured_ms):%Y-%m-%d %H:%M} UTC, and incidents {from_ms(covered_ms):%Y-%m-%d %H:%M}."
    )


def _sources(database: Database) -> str:
    from dbml.sources.live.sync import source_warnings

    if warnings := source_warnings(database):
        raise DbmlError(" ".join(f"{name}: {' '.join(messages)}" for name, messages in warnings.items()))
    return "No attached source reports a problem."


def _model(database: Database) -> str:
    from dbml.learning.registry import active_key
    from dbml.models.storage import usable_model

    with database.reading() as session:
        key = active_key(session)
        usable_model(session)
    if key is None:
        raise _NoteError("No model is in use, so statistics answer. Run `dbml train`.")
    return f"Model {key} is in use and intact."


def _risk(database: Database) -> str:
    from dbml.risk.model import TASKS, active_model

    with database.reading() as session:
        models = [model for task in TASKS if (model := active_model(session, task))]
    if mute := next((model for model in models if model.threshold is None), None):
        raise _NoteError(
            f"Model {mute.key} flags nothing, since the wanted precision is out of reach. "
            f"`dbml risk threshold --task {mute.task}` names one that is in reach."
        )
    return "Each risk model is intact, and has a threshold." if models else "No risk model is in use."


def _jobs(database: Database) -> str:
    with database.reading() as session:
        jobs = {job.job: job for job in session.rows("operations/doctor#jobs")}
        is_installed = session.value("models/compiled#job_interval") is not None
    if failures := [f"{name}: {job.last_error}" for name, job in jobs.items() if job.is_failing]:
        raise DbmlError(" ".join(failures))
    fix = "Start `dbml run`." if database.dialect == "sqlite" else "Start `dbml run`, or use `dbml install-job`."
    if is_installed:
        fix = "Check that the database's scheduler has the job, and read its log. `dbml install-job` schedules it."
    if "score" not in jobs:
        raise _NoteError(f"No tick has run yet. {fix}")
    if jobs["score"].is_stale:
        raise DbmlError(f"The predictions are stale: the last tick was at {jobs['score'].last_success_at}. {fix}")
    return "Ticks are running, and no job is failing."


def _alerts(database: Database) -> str:
    urls = alert_urls()
    if not urls:
        raise _NoteError(f"Alerts go only to dbml_alerts. Set {URL_VARIABLE} to have them sent.")
    for target in open_targets(urls):
        if target.service is None:
            raise DbmlError(f"{target.name} is not a URL that Apprise knows. See docs/alerts.md.")
    with database.reading() as session:
        if count := session.value("alerts/outbox#given_up_count", since_ms=now_ms() - DAY_MS):
            raise DbmlError(f"Messages given up in the last day: {count:,}. Read them, and why, in dbml_alerts.")
    return f"{URL_VARIABLE} is well formed. Nothing was sent."


def _dotted(version: tuple[object, ...]) -> str:
    return ".".join(map(str, version))


CHECKS: dict[str, Callable[[Database], str]] = {
    "libraries": _libraries,
    "database": _database,
    "schema": _schema,
    "rights": _rights,
    "clock": _clock,
    "log": _log,
    "measures": _measures,
    "sources": _sources,
    "model": _model,
    "risk": _risk,
    "jobs": _jobs,
    "alerts": _alerts,
}
