"""Moves received events from the inbox into the log, and says in dbml_health how that goes."""

from collections.abc import Iterator

import pyarrow as pa

from dbml.database.connection import Database
from dbml.database.health import MESSAGE_LENGTH, describe
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.sources.lineage.inbox import Inbox, lacks_inbox_file
from dbml.sources.lineage.run_events import Record
from dbml.sources.presets.reading import store_documents
from dbml.sources.presets.systems.openlineage import OpenLineage
from dbml.sources.rejections import SCHEMA
from dbml.sources.store import store_rejections
from dbml.times import now_ms

SOURCE_NAME = "POST /api/v1/lineage"
EVENTS_A_TRANSACTION = 20_000


class Received(OpenLineage):
    """The inbox holds records already."""

    def records(self, document: Record) -> Iterator[Record]:
        yield document


def take_received(database: Database, *, refresh: bool = False) -> None:
    """Take what is waiting now. A failure is recorded and raised, and the events wait on.

    They leave the inbox after their commit. A crash in between stores them twice, and equal events count once.
    """
    if lacks_inbox_file(database):
        return
    with Inbox(database) as inbox:
        left = 0
        try:
            left = inbox.count()
            while left > 0:
                with database.writing() as session:
                    # Whoever held the lock meanwhile may have taken them.
                    if not (waiting := inbox.oldest(EVENTS_A_TRANSACTION)).records:
                        return
                    _store(session, waiting.records)
                    if refresh:
                        refresh_changed(session)
                    left -= len(waiting.records)
                    session.run("lineage/intake#success", now_ms=now_ms(), rows_behind=max(left, 0))
                inbox.remove(waiting)
        except Exception as error:
            message = f"Received events are waiting. {describe(error)}"[:MESSAGE_LENGTH]
            with database.writing() as session:
                session.run("lineage/intake#failure", job="lineage", now_ms=now_ms(), message=message, rows_behind=left)
            raise DbmlError(message) from error


def catch_up(database: Database) -> None:
    """For a tick or a refresh, which go on whatever happens here. Rejections stop being a problem after a day."""
    try:
        take_received(database)
    except DbmlError:
        return
    with database.reading() as session:
        is_over = session.value("lineage/intake#is_warning_over", now_ms=now_ms())
    if is_over:
        with database.writing() as session:
            session.run("lineage/intake#clear_warning", now_ms=now_ms())


def _store(session: Session, records: list[Record]) -> None:
    (source,) = session.rows("lineage/intake#source", name=SOURCE_NAME, now_ms=now_ms())
    first = source.row_count + 1
    events = [record for record in records if "refusal" not in record]
    store_documents(session, source.source_key, Received, events, first)
    refusals = [
        {"position": position, "reason": "refused", "raw_text": text, "mapped_text": text}
        for position, text in enumerate(filter(None, (r.get("refusal") for r in records)), first + len(events))
    ]
    store_rejections(session, source.source_key, pa.Table.from_pylist(refusals, SCHEMA))
    session.run("sources/sources#set_row_count", source_key=source.source_key, row_count=first + len(records) - 1)
    if rejected := session.rows("lineage/intake#rejected", source_key=source.source_key, first_position=first):
        session.run("sources/sources#queue_rejected", source_key=source.source_key)
        cause = refusals[-1]["raw_text"] if refusals else f"{rejected[-1].reason}."
        message = f"Events were rejected, so runs may be missing or wrong. See dbml_rejected_events. Latest: {cause}"
        warning = {"job": "lineage/rejected", "message": message[:MESSAGE_LENGTH], "rows_behind": len(rejected)}
        session.run("lineage/intake#failure", now_ms=now_ms(), **warning)
