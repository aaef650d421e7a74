"""Records how each job fared, for dbml_health."""

import logging
from datetime import timedelta

from sqlalchemy.exc import DBAPIError

from dbml.database.session import Session
from dbml.database.urls import hide_passwords
from dbml.errors import DbmlError
from dbml.times import MILLISECOND

# Four bytes a character still fit Oracle's 4,000.
MESSAGE_LENGTH = 1000
# A note on an error that is passed on, so that it is told only once.
RECORDED = "dbml_health has this error."
SQLITE_ADVICE = {
    "SQLITE_BUSY": ". Another program has been writing to it for too long. Try again once that has finished.",
    "SQLITE_FULL": ". Free some disk space and try again.",
    "SQLITE_INTERRUPT": ". A statement ran longer than the statement_timeout setting allows.",
}

logger = logging.getLogger("dbml")


def stale_after(every: timedelta) -> timedelta:
    """How long after its last tick a job that ticks this often counts as stalled."""
    return max(3 * every, timedelta(minutes=5))


def record_success(
    session: Session, job: str, now_ms: int, *, stale_after: timedelta | None = None, rows_behind: int | None = None
) -> None:
    """The job shows as stale if no other success follows within `stale_after`."""
    stale_after_ms = stale_after // MILLISECOND if stale_after else None
    session.run("health/jobs#success", job=job, now_ms=now_ms, stale_after_ms=stale_after_ms, rows_behind=rows_behind)


def record_failure(session: Session, job: str, now_ms: int, error: BaseException) -> None:
    message = describe(error)
    logger.error("%s failed: %s", job, message)
    # An error may quote text that no database can store.
    storable = message.replace("\0", " ").encode(errors="replace").decode()
    session.run("health/jobs#failure", job=job, now_ms=now_ms, message=storable[:MESSAGE_LENGTH])


def describe(error: BaseException) -> str:
    """An error in words, without a password, or the statement or values that caused it."""
    if isinstance(error, DBAPIError):
        advice = SQLITE_ADVICE.get(getattr(error.orig, "sqlite_errorname", ""), "")
        return f"The database reported: {error.orig}{advice}"
    text = str(error) if isinstance(error, DbmlError | OSError) else f"{type(error).__name__}: {error}"
    return hide_passwords(text) + ". `dbml doctor` names the library and the fix." * isinstance(error, ImportError)
