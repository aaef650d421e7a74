"""Runs a periodic job in only one of several schedulers, and records how it fared."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.health import describe, record_failure, record_success
from dbml.errors import DbmlError
from dbml.times import MILLISECOND, now_ms

CLAIM_LENGTH = timedelta(hours=1)

logger = logging.getLogger("dbml")


def run_claimed(database: Database, job: str, work: Callable[[], timedelta | None]) -> None:
    """Do `work` unless another scheduler has claimed the job. `work` returns how long to rest, if not an hour."""
    with outliving_outages(job):
        if not claim(database, job):
            return
        try:
            rest = work()
        except Exception as error:
            report_failure(database, job, error)
            return
        with database.writing() as session:
            record_success(session, job, now_ms())
            if rest is not None:
                session.run("operations/claims#extend", job=job, until_ms=now_ms() + rest // MILLISECOND)


def claim(database: Database, job: str, length: timedelta = CLAIM_LENGTH) -> bool:
    """Whether the job is now the caller's."""
    with database.writing() as session:
        return bool(session.run("operations/claims#claim", job=job, **_from_now(length)))


def is_claimed(database: Database, job: str) -> bool:
    with database.reading() as session:
        return bool(session.value("operations/claims#is_claimed", job=job, **_from_now(CLAIM_LENGTH)))


def report_failure(database: Database, job: str, error: Exception) -> None:
    with database.writing() as session:
        record_failure(session, job, now_ms(), error)


@contextmanager
def outliving_outages(job: str) -> Iterator[None]:
    """A database that is down or being upgraded costs a job one line in the log, and its turn."""
    try:
        yield
    except (DbmlError, DBAPIError) as error:
        logger.error("%s could not run, and will be tried again. %s", job, describe(error))


def _from_now(length: timedelta) -> dict[str, int]:
    return {"now_ms": now_ms(), "until_ms": now_ms() + length // MILLISECOND}
