"""Runs a periodic job in only one of several schedulers, and records how it fared."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from datetime import timedelta

from dbml.database.connection import Database
from dbml.database.health import record_failure, record_success
from dbml.times import MILLISECOND, now_ms

CLAIM_LENGTH = timedelta(hours=1)


def run_claimed(database: Database, job: str, work: Callable[[], timedelta | None], *, has_work: bool = True) -> None:
    """Do `work` unless another scheduler has claimed the job. `work` returns how long to rest, if not an hour."""
    if not claim(database, job, has_work=has_work):
        return
    try:
        rest = work()
    except CancelledError:
        # Its scheduler is stopping, so the next may start over at once.
        with database.writing() as session:
            session.run("operations/claims#extend", job=job, until_ms=0)
    except Exception as error:
        report_failure(database, job, error)
    else:
        with database.writing() as session:
            record_success(session, job, now_ms())
            if rest is not None:
                session.run("operations/claims#extend", job=job, until_ms=now_ms() + rest // MILLISECOND)


def claim(database: Database, job: str, length: timedelta = CLAIM_LENGTH, *, has_work: bool = True) -> bool:
    """Whether the job is now the caller's. One that is failing is due without work too, or it would never recover."""
    with database.reading() as session:
        if session.value("operations/claims#is_claimed", job=job, **_from_now(length)):
            return False
        if not has_work and not session.value("operations/claims#is_failing", job=job):
            return False
    with database.writing() as session:
        return bool(session.run("operations/claims#claim", job=job, **_from_now(length)))


def report_failure(database: Database, job: str, error: BaseException) -> None:
    """The job is tried again within an hour, however long it was to rest."""
    with database.writing() as session:
        record_failure(session, job, now_ms(), error)
        session.run("operations/claims#shorten", job=job, **_from_now(CLAIM_LENGTH))


def _from_now(length: timedelta) -> dict[str, int]:
    return {"now_ms": now_ms(), "until_ms": now_ms() + length // MILLISECOND}
