"""Brings in what is new in each attached source. No source is read while the writer lock is held."""

import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import NamedTuple

from sqlalchemy import URL

from dbml import times
from dbml.cluster.executor import in_thread
from dbml.database.connection import Database
from dbml.database.health import MESSAGE_LENGTH, record_failure, record_success
from dbml.database.session import Session
from dbml.sources.lineage.intake import catch_up
from dbml.sources.live import log_rows, measure_rows
from dbml.sources.live.access import reading_source, stored_url, too_slow
from dbml.sources.live.definition import Attachment
from dbml.sources.live.lists import Lists, read_lists, read_warnings, store_lists
from dbml.sources.live.registry import Stored, stored_attachments
from dbml.sources.live.row_ranges import Cursor, TableReader, whole_place
from dbml.sources.reports import SourceReport

CATCHING_UP = "There are more new rows than one tick reads. The next ticks carry on."

type Decoded = log_rows.DecodedLog | measure_rows.DecodedMeasures


class Changes(NamedTuple):
    """One read of a source, and where it leaves the cursor."""

    read_number: int
    cursor: Cursor
    decoded: Decoded | None
    lists: Lists


def sync(database: Database, now_ms: int | None = None, *, full: bool = False) -> dict[str, Exception]:
    """Read every source that is followed, and return the failures by name, which dbml_health shows too.

    `full` reads each whole table, however long that takes. The cases that changed are marked for the next refresh.
    """
    now_ms = times.now_ms() if now_ms is None else now_ms
    catch_up(database)
    with database.reading() as session:
        followed = [stored for stored in stored_attachments(session).values() if stored.is_followed]
    if full and followed:
        with database.writing() as session:
            session.run_each("attach/registry#rewind", [{"source_key": stored.source_key} for stored in followed])
    failures = {}
    for reading in [Reading(database, stored, source_url(stored.attachment), now_ms, full) for stored in followed]:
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
                found[attachment.name] = read_warnings(session, select)
    return {name: messages for name, messages in found.items() if messages}


def source_url(attachment: Attachment) -> URL | None:
    return stored_url(attachment.name, attachment.source_url) if attachment.source_url else None


class Reading:
    """Catches up with one source. Another database is asked at once, in the background, beside the others."""

    def __init__(self, database: Database, stored: Stored, url: URL | None, now_ms: int, is_long: bool) -> None:
        self.database, self.attachment, self.source_key = database, stored.attachment, stored.source_key
        self.url, self.now_ms, self.is_long = url, now_ms, is_long
        self.seconds = self.attachment.timeout_seconds
        self.answer = self._ask()

    def finish(self, report: SourceReport) -> None:
        """Write what is new, a batch to a transaction, and then the source's health."""
        deadline = math.inf if self.is_long else time.monotonic() + self.seconds
        try:
            while True:
                changes = self.answer()
                with self.database.writing() as session:
                    is_behind = not self.store(session, changes)
                    if not is_behind or time.monotonic() >= deadline:
                        store_lists(session, self.attachment, self.source_key, changes.lists, report, is_dry_run=False)
                        self._record_success(session, changes.lists.warnings + [CATCHING_UP] * is_behind)
                        return
                self.answer = self._ask()
        except Exception as error:
            with self.database.writing() as session:
                record_failure(session, self.attachment.job, self.now_ms, error)
            raise

    def read(self) -> Changes:
        with self.database.reading() as session:
            (so_far,) = session.rows("attach/registry#progress", source_key=self.source_key)
        cursor, table, records = Cursor.load(so_far.read_cursor), self.attachment.table, []
        with reading_source(self.database, self.url, self.seconds, is_long=self.is_long) as source:
            lists = read_lists(source, self.attachment, so_far.content_hash)
            if table:
                reader = TableReader(source.connection, table, cursor)
                records = reader.changes(so_far.read_number, so_far.read_ms, self.now_ms)
        decoded: Decoded | None = None
        if records and self.attachment.measures:
            decoded = measure_rows.decode(self.attachment.measures, records)
        elif records and self.attachment.log:
            decoded = log_rows.decode(self.attachment.log, records, source.dialect, is_remote=bool(self.url))
            cursor.watch(decoded.watched)
        return Changes(so_far.read_number, cursor, decoded, lists)

    def store(self, session: Session, changes: Changes) -> bool:
        """Whether the source has now been read to its end. A read that another has overtaken may be the older one."""
        read_number, cursor, decoded, _ = changes
        if not self.attachment.table:
            return True
        if not session.run("attach/registry#claim_read", source_key=self.source_key, read_number=read_number):
            return False
        if isinstance(decoded, log_rows.DecodedLog) and self.attachment.log:
            log_rows.store(session, self.source_key, self.attachment.log, decoded.rows, self.now_ms)
        if isinstance(decoded, measure_rows.DecodedMeasures) and self.attachment.measures:
            measure_rows.store(session, self.source_key, self.attachment.measures.kind, decoded, self.now_ms)
        job_from = None if cursor.is_behind else whole_place(cursor.ranges[-1].start)
        progress = {"read_cursor": cursor.dump(), "job_from": job_from, "now_ms": self.now_ms}
        session.run("attach/registry#record_read", source_key=self.source_key, **progress)
        session.run("attach/rejected", source_key=self.source_key, now_ms=self.now_ms)
        return not cursor.is_behind

    def _ask(self) -> Callable[[], Changes]:
        if not self.url:
            return self.read
        # No driver gives up on a frozen server. Counted from now, several silent sources cost one wait between them.
        # It is a little longer than the database's own limit, whose message says more.
        future, until = in_thread(self.read), time.monotonic() + self.seconds + 1

        def answer() -> Changes:
            if not self.is_long and not wait([future], max(0, until - time.monotonic())).done:
                raise too_slow(self.seconds)
            return future.result()

        return answer

    def _record_success(self, session: Session, warnings: list[str]) -> None:
        record_success(session, self.attachment.job, self.now_ms)
        session.run("attach/registry#clear_warning", name=self.attachment.name)
        if warnings:
            job, message = f"{self.attachment.job}/warning", " ".join(warnings)[:MESSAGE_LENGTH]
            session.run("health/jobs#failure", job=job, now_ms=self.now_ms, message=message)
