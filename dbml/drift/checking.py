"""Checks each task's model for drift, records what it finds, and says what the policy makes of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from dbml import times
from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.database.session import Session
from dbml.drift.findings import DriftCheck, Finding
from dbml.drift.next_step import NextStepTask
from dbml.drift.policy import Action, Past, Policy
from dbml.drift.remaining_time import RemainingTime
from dbml.drift.risk import RiskTask
from dbml.drift.task import Reference, Task
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.risk.model import INCIDENT_RISK, STEP_FAILURE
from dbml.sources.live.sync import sync

TASKS: tuple[Task, ...] = (RemainingTime(), RiskTask(INCIDENT_RISK), RiskTask(STEP_FAILURE), NextStepTask())


@dataclass(frozen=True)
class Report:
    """`action` is what `retrain` would do now. With "none", `due_at` is when age will call for training.

    `failure` says why the check could not be made. Age still counts then.
    """

    task: str
    model_id: int | None
    action: Action
    cause: str | None
    reason: str
    due_at: datetime | None
    window_end_at: datetime | None
    reference_end_at: datetime | None
    findings: Sequence[Finding]
    failure: str | None


def check_drift(database: Database, task: str | None = None, as_of: datetime | None = None) -> list[Report]:
    """Check every task that has data, or just one. A check as of another time is not recorded."""
    return [check_task(database, found, as_of) for found in tasks_to_watch(database, task)]


def tasks_to_watch(database: Database, name: str | None = None) -> list[Task]:
    """Read the attached tables first, since under cron or Airflow no tick may have done so."""
    names = [task.name for task in TASKS]
    if name is not None and name not in names:
        raise DbmlError(f"There is no task {name!r}. Choose {', '.join(names)}.")
    sync(database)
    refresh(database)
    with database.reading() as session:
        return [task for task in TASKS if name in {None, task.name} and task.has_data(session, times.now_ms())]


def check_task(database: Database, task: Task, as_of: datetime | None = None) -> Report:
    now_ms = times.to_ms(as_of) if as_of else times.now_ms()
    check = fault = failure = None
    with database.reading() as session:
        (past,) = session.records(Past, "drift/records#past", task=task.name, now_ms=now_ms)
        reference = next(iter(session.records(Reference, "drift/records#reference", task=task.name)), None)
        try:
            check = task.check(session, reference, now_ms) if reference else None
        except DbmlError as error:
            fault = str(error)
        except Exception as error:
            failure = f"The drift check failed. {describe(error)}"
    if reference and check and as_of is None:
        with database.writing() as session:
            _record(session, task.name, reference.model_key, check, now_ms)
    decision = Policy.from_settings(database.settings, task.tune_every).decide(now_ms, past, check, fault)
    return Report(
        task.name,
        reference.model_key if reference else None,
        decision.action,
        decision.cause,
        decision.reason,
        None if decision.due_ms is None else times.from_ms(decision.due_ms),
        times.from_ms(check.windows.end_ms) if check else None,
        times.from_ms(check.windows.reference_end_ms) if check else None,
        check.findings if check else [],
        failure,
    )


def _record(session: Session, task: str, model_key: int, check: DriftCheck, now_ms: int) -> None:
    session.run("drift/records#forget_findings", task=task, checked_ms=now_ms)
    shared = {
        "task": task,
        "checked_ms": now_ms,
        "model_key": model_key,
        "window_end_ms": check.windows.end_ms,
        "reference_end_ms": check.windows.reference_end_ms,
    }
    rows = [shared | asdict(finding) | {"finding_number": number} for number, finding in enumerate(check.findings)]
    session.run_each("drift/records#add_finding", rows)
