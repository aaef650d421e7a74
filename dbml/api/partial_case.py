"""Predicts for a case that is not in the log, by the same rules as for one that is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import RowMapping

from dbml.database.connection import SQLITE_LOCK_WAIT_SECONDS, Database
from dbml.database.session import Session
from dbml.database.statements import render
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.models.features import compute_features, moments_at_times, request_moments, use_encodings
from dbml.models.runtime import write_outputs
from dbml.models.storage import active_model
from dbml.sources.events import EventBatch, EventReader
from dbml.sources.files.text import table_batches
from dbml.sources.options import LoadOptions
from dbml.sources.store import EventWriter
from dbml.times import to_ms

LOCK_WAIT_MS = 10_000
# No source has this key, so nothing that `load --closed` recorded applies to the posted rows.
NO_SOURCE = 0
# These are mapped by name, so that no attribute is taken for one of them.
FIELDS = ("case_id", "occurred_at", "activity", "event_type", "row_count")


def predict_partial_case(
    database: Database,
    process: str,
    events: Sequence[Mapping[str, str | None]],
    as_of: datetime | None = None,
    own_id: str | None = None,
) -> RowMapping:
    """A row like those of dbml_predictions, as of the last event unless `as_of` is given.

    `own_id` is what the log calls the case, if it has it too. The rules read tables, so the events are written
    under the writer lock, and rolled back.
    """
    case_id = uuid4().hex
    with database.reading() as session:
        process_key = session.value("api/partial_case#process_key", process=process)
        if process_key is None:
            raise DbmlError(f"There is no process {process!r} to go by. The view dbml_process_summary lists them.")
        batches = _read_events(session, process, case_id, events)
        model = active_model(session)
    at_ms = to_ms(as_of) if as_of else max(pc.max(batch.events["occurred_ms"]).as_py() for batch in batches)

    with _never_committed(database) as session:
        session.run("api/partial_case#set_backlog_aside")
        if own_id is not None:
            session.run("api/partial_case#set_stored_case_aside", process_key=process_key, case_id=own_id)
        writer = EventWriter(session, NO_SOURCE)
        for batch in batches:
            writer.write(batch)
        # Not a whole refresh: if this server's settings differ from the stored ones, that rebuilds every case.
        session.run("cases/refresh#changed")
        case_key = session.value("api/partial_case#case_key", process_key=process_key, case_id=case_id)
        use_encodings(session, model.encodings if model else ())
        request_moments(session, moments_at_times(np.array([case_key]), np.array([at_ms])))
        write_outputs(session, model, compute_features(session))
        prediction = session.result("api/partial_case#predict").mappings().first()
    if prediction is None:
        raise DbmlError(
            "The case is not open at that time: it has ended, or has not begun. Check as_of and the events."
        )
    return prediction


@contextmanager
def _never_committed(database: Database) -> Iterator[Session]:
    """A transaction that holds the writer lock, and waits for it no longer than a tick takes."""
    with database.connect() as connection:
        session = Session(connection, database.settings)

        def run(block: str, wait_ms: int) -> None:
            session.execute(render(f"api/partial_case#{block}", session.dialect, wait_ms=str(wait_ms)))

        try:
            run("lock", LOCK_WAIT_MS)
            yield session
        finally:
            connection.rollback()
            run("restore_wait", 1000 * SQLITE_LOCK_WAIT_SECONDS)


def _read_events(
    session: Session, process: str, case_id: str, events: Sequence[Mapping[str, str | None]]
) -> list[EventBatch]:
    names = dict.fromkeys(name for event in events for name in event)
    columns = {name: pa.array([event.get(name) for event in events], pa.string()) for name in names}
    table = pa.table(columns | {"case_id": pa.repeat(case_id, len(events))})
    options = LoadOptions(process=process, columns={field: field for field in FIELDS if field in table.column_names})
    reader = EventReader(options, stored_zone(session), session.settings.event_types, process)
    batches = list(reader.read(table_batches(table)))
    for batch in batches:
        for rejected in batch.rejections.to_pylist():
            raise DbmlError(f"Event {rejected['position']} cannot be used: {rejected['reason']}.")
    if not any(batch.events.num_rows for batch in batches):
        raise DbmlError("None of the events counts as work. Give at least one start or complete.")
    return [batch for batch in batches if batch.events.num_rows]
