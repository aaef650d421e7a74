"""Brings the cache tables up to date with the raw log."""

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import store_settings
from dbml.history.backlog import prepare_batches, refresh_in_batches
from dbml.history.closed import judge_closed_cases
from dbml.times import now_ms

BATCHED_ABOVE_CASES = 500


def refresh(database: Database, *, full: bool = False) -> int:
    """Refresh the cases that changed, or all of them, and return how many."""
    with database.writing() as session:
        store_settings(session)
        if full:
            session.run("cases/refresh#queue_all")
        if not prepare_batches(session):
            return refresh_changed(session)
    case_count = refresh_in_batches(database)
    with database.writing() as session:
        return case_count + refresh_changed(session)


def refresh_changed(session: Session) -> int:
    """Refresh the cases in dbml_changed_cases inside a writing transaction, and return how many."""
    store_settings(session)
    case_count = _rebuild_changed(session)
    # Where a case of a --closed file ended shows only once starts have been paired with ends.
    if judge_closed_cases(session):
        _rebuild_changed(session)
    session.run("cases/refresh#finish", now_ms=now_ms())
    return case_count


def _rebuild_changed(session: Session) -> int:
    case_count: int = session.value("cases/refresh#changed_count")
    if case_count > BATCHED_ABOVE_CASES:
        for (batch_number,) in session.rows("cases/refresh#start_backlog"):
            session.run("cases/refresh#next_batch", batch_number=batch_number)
    elif case_count:
        session.run("cases/refresh#changed")
    return case_count
