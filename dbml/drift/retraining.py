"""One pass of "check, then train or tune if due". `dbml run`, `dbml retrain` and the Airflow DAG all make it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from dbml import times
from dbml.database.claims import claim
from dbml.database.connection import Database
from dbml.database.health import MESSAGE_LENGTH, describe
from dbml.drift.checking import check_task, tasks_to_watch
from dbml.drift.policy import Action
from dbml.drift.task import Task
from dbml.learning import registry
from dbml.learning.lifecycle import TrainingResult

FAILED, TOO_LITTLE, BUSY = "failed", "too_little", "busy"


@dataclass(frozen=True)
class RetrainingResult:
    """`outcome` is as in dbml_retrainings; or not_due; or busy, if another copy is at work on the task."""

    task: str
    outcome: str
    message: str
    action: Action = "none"
    cause: str | None = None
    reason: str | None = None
    model_id: int | None = None
    due_at: datetime | None = None


def retrain(
    database: Database, task: str | None = None, *, tune: bool | None = None, force: bool = False
) -> list[RetrainingResult]:
    """`tune` overrules the policy's choice between training and tuning, and `force` its choice of whether to.

    One task's failure stops no other: it comes back as that task's outcome.
    """
    results = []
    for found in tasks_to_watch(database, task):
        with _claimed(database, found) as is_ours:
            busy = RetrainingResult(found.name, BUSY, "Another copy of dbml is checking or training it.")
            results.append(_check_and_train(database, found, tune, force=force) if is_ours else busy)
    return results


@contextmanager
def _claimed(database: Database, task: Task) -> Iterator[bool]:
    """Keeps cron, Airflow and `dbml run` from all acting on the same finding."""
    job = f"retrain {task.name}"
    is_ours = claim(database, job)
    try:
        yield is_ours
    finally:
        if is_ours:
            with database.writing() as session:
                session.run("operations/claims#extend", job=job, until_ms=0)


def _check_and_train(database: Database, task: Task, tune: bool | None, *, force: bool) -> RetrainingResult:
    report = check_task(database, task)
    if report.cause is None and not force:
        if report.failure:
            return RetrainingResult(task.name, FAILED, report.failure)
        return RetrainingResult(task.name, "not_due", report.reason, due_at=report.due_at)
    cause, reason = (report.cause, report.reason) if report.cause else ("forced", "It was asked for with --force.")
    action: Action = "tune" if tune or (tune is None and report.action == "tune") else "train"

    started_ms = times.now_ms()
    with database.reading() as session:
        first_new_key = registry.next_key(session)
    try:
        trained = task.train(database, tune=action == "tune")
        outcome = _outcome(trained, first_new_key)
    except Exception as error:
        trained, outcome = TrainingResult(None, is_promoted=False, message=describe(error)), FAILED
    with database.writing() as session:
        session.run(
            "drift/records#add_retraining",
            task=task.name,
            started_ms=started_ms,
            ended_ms=times.now_ms(),
            action=action,
            cause=cause,
            reason=reason[:MESSAGE_LENGTH],
            outcome=outcome,
            model_key=trained.model_id,
            message=trained.message[:MESSAGE_LENGTH],
        )
    return RetrainingResult(task.name, outcome, trained.message, action, cause, reason, trained.model_id)


def _outcome(trained: TrainingResult, first_new_key: int) -> str:
    if trained.model_id is None:
        return TOO_LITTLE
    if trained.is_promoted:
        return "promoted"
    return "rejected" if trained.model_id >= first_new_key else "unchanged"
