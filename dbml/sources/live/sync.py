"""Brings in what is new in each attached source. No source is read while the writer lock is held."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import pyarrow as pa
from sqlalchemy import URL, text

from dbml import times
from dbml.database.connection import Database
from dbml.database.health import MESSAGE_LENGTH, record_failure, record_success
from dbml.database.session import Session
from dbml.sources.live import remote
from dbml.sources.live.access import Background, reading_source, stored_url, time_limit
from dbml.sources.live.definition import Attachment, Log
from dbml.sources.live.lists import Lists, read_lists, store_lists, warnings_in
from dbml.sources.live.queries import applying_statements, staging_statements
from dbml.sources.live.registry import Stored, stored_attachments
from dbml.sources.reports import SourceReport


class Batch(NamedTuple):
    plan: dict[str, Any]
    rows: pa.Table
    is_last: bool


def sync(database: Database, now_ms: int | None = None, *, full: bool = False) -> dict[str, Exception]:
    """Read every source that is followed, and return the failures by name, which dbml_health shows too.

    `full` reads each whole table, however long that takes. The cases that changed are marked for the next refresh.
    """
    now_ms = times.now_ms() if now_ms is None else now_ms
    with database.reading() as session:
        followed = [stored for stored in stored_attachments(session).values() if stored.is_followed]
    if full and followed:
        with database.writing() as session:
            session.run_each("attach/registry#rewind", [{"source_key": stored.source_key} for stored in followed])
    failures = {}
    with ExitStack() as stack:
        readings = [
            stack.enter_context(closing(Reading(database, stored, source_url(stored.attachment), now_ms, full)))
            for stored in followed
        ]
        for reading in readings:
            try:
                reading.finish(SourceReport(reading.attachment.name, reading.attachment.label))
            except Exception as error:
                failures[reading.attachment.name] = error
    return failures


def read_attached(database: Database, _as_of_ms: int) -> None:
    """The stage of a tick. A source is read as it is now, whatever time the tick scores."""
    sync(database)


def source_warnings(database: Database) -> dict[str, list[str]]:
    """Ask each source now what its preset warns of, such as row security that hides jobs. Nothing is written."""
    with database.reading() as session:
        followed = [stored.attachment for stored in stored_attachments(session).values() if stored.is_followed]
    found = {}
    for attachment in followed:
        if select := attachment.lists.get("warnings"):
            with reading_source(database, source_url(attachment), attachment.timeout_seconds) as session:
                found[attachment.name] = warnings_in(read_lists(session, {"warnings": select}))
    return {name: messages for name, messages in found.items() if messages}


def source_url(attachment: Attachment) -> URL | None:
    return stored_url(attachment.name, attachment.source_url) if attachment.source_url else None


class Reading:
    """One read of one source. Another database is read from the start, in the background, beside the others."""

    def __init__(self, database: Database, stored: Stored, url: URL | None, now_ms: int, is_long: bool) -> None:
        self.database, self.attachment, self.source_key = database, stored.attachment, stored.source_key
        self.url, self.now_ms, self.is_long = url, now_ms, is_long
        self.seconds = self.attachment.timeout_seconds
        # A little longer than the database's own limit, whose message says more.
        self.background = url and Background(self._fetch(), None if is_long else self.seconds + 1)

    def finish(self, report: SourceReport) -> None:
        """Write what was read, and the source's health."""
        try:
            lists: Lists = {}
            for item in self.background or self._read_here():
                if not isinstance(item, Batch):
                    lists = item
                elif not apply_batch(self.database, item):
                    break
            with self.database.writing() as session:
                store_lists(session, self.attachment, self.source_key, lists, report, is_dry_run=False)
                self._record_success(session, warnings_in(lists))
        except Exception as error:
            with self.database.writing() as session:
                record_failure(session, self.attachment.job, self.now_ms, error)
            raise

    def close(self) -> None:
        if self.background:
            self.background.close()

    def _read_here(self) -> Iterator[Lists | Batch]:
        if self.attachment.log:
            self._sync_in_sql(self.attachment.log)
        if self.attachment.lists:
            with reading_source(self.database, None, self.seconds) as session:
                lists = read_lists(session, self.attachment.lists)
            yield lists

    def _sync_in_sql(self, log: Log) -> None:
        with self.database.connect() as connection:
            session = Session(connection, self.database.settings)
            with time_limit(session, self.seconds, is_long=self.is_long):
                execute(session, staging_statements(log, self.source_key, session.dialect), self.now_ms)
            session.run("schema/transactions#begin_writing")
            execute(session, applying_statements(session.dialect, is_last=True), self.now_ms)
            connection.commit()

    def _fetch(self) -> Generator[Lists | Batch, None, None]:
        log = self.attachment.log
        if log:
            with self.database.reading() as session:
                progress = dict(session.result("attach/registry#progress", source_key=self.source_key).mappings().one())
                open_places = [int(place) for (place,) in session.rows("attach/registry#open_places", **progress)]
        with reading_source(self.database, self.url, self.seconds, is_long=self.is_long) as session:
            lists = read_lists(session, self.attachment.lists)
            last = None
            if log:
                plan = remote.read_plan(session, log, progress, self.now_ms)
                for rows in remote.read_rows(session, log, plan, open_places):
                    if len(rows) < remote.BATCH_ROWS:
                        last = Batch(plan, rows, is_last=True)
                    else:
                        yield Batch(plan, rows, is_last=False)
                        plan = plan | {
                            "read_number": plan["read_number"] + 1,
                            "row_total": plan["row_total"] + len(rows),
                        }
        # A usual read is one batch, so the source's transaction has ended before anything waits for the writer lock.
        yield lists
        if last:
            yield last

    def _record_success(self, session: Session, warnings: list[str]) -> None:
        record_success(session, self.attachment.job, self.now_ms)
        session.run("attach/registry#clear_warning", name=self.attachment.name)
        if warnings:
            job, message = f"{self.attachment.job}/warning", " ".join(warnings)[:MESSAGE_LENGTH]
            session.run("health/jobs#failure", job=job, now_ms=self.now_ms, message=message)


def apply_batch(database: Database, batch: Batch) -> bool:
    """Returns False if another reader got there first."""
    with database.writing() as session:
        session.run("attach/apply#begin")
        session.insert("dbml_work_live_plan", pa.Table.from_pylist([{name: int(n) for name, n in batch.plan.items()}]))
        session.insert("dbml_work_live_rows", batch.rows)
        execute(session, applying_statements(session.dialect, is_last=batch.is_last), batch.plan["now_ms"])
        return bool(session.value("attach/registry#was_applied"))


def execute(session: Session, statements: Iterable[str], now_ms: int) -> None:
    for statement in statements:
        session.connection.execute(text(statement), {"now_ms": now_ms})
