"""Gives names their integer keys, and appends events and rejections to the raw log."""

import numpy as np
import pyarrow as pa

from dbml.database.session import Session
from dbml.sources.events import EventBatch
from dbml.sources.files.text import Integers


def store_batch(session: Session, source_key: int, batch: EventBatch) -> None:
    """Inside a writing transaction. The cases are marked as changed, for the next refresh."""
    store_rejections(session, source_key, batch.rejections)
    events = batch.events
    if not events.num_rows:
        return
    processes = events["process"].combine_chunks().dictionary_encode()
    rows = events.drop_columns(["process", "case_id", "activity"])
    rows = rows.append_column("case_key", [_keys(session, "case_keys", processes, events["case_id"])])
    rows = rows.append_column("activity_key", [_keys(session, "activity_keys", processes, events["activity"])])
    rows = rows.append_column("source_key", pa.repeat(source_key, len(rows)))
    # A case's rows then lie together, which speeds up the index now and every read of that case later.
    session.insert("dbml_events", rows.take(np.lexsort((rows["occurred_ms"].to_numpy(), rows["case_key"].to_numpy()))))


def store_rejections(session: Session, source_key: int, rejections: pa.Table) -> None:
    if rejections.num_rows:
        session.insert(
            "dbml_rejections", rejections.append_column("source_key", pa.repeat(source_key, len(rejections)))
        )


def _keys(session: Session, statement: str, processes: pa.DictionaryArray, names: pa.ChunkedArray) -> Integers:
    """Each row's key, or 0 for no name. Only the batch's distinct names go to the database, so memory stays flat."""
    encoded = names.combine_chunks().dictionary_encode(null_encoding="encode")
    name_count = len(encoded.dictionary)
    pairs = pa.array(
        processes.indices.to_numpy().astype(np.int64) * name_count + encoded.indices.to_numpy()
    ).dictionary_encode()
    process_indices, name_indices = np.divmod(pairs.dictionary.to_numpy(), name_count)
    distinct = pa.table(
        {
            "item": np.arange(len(name_indices)),
            "process": processes.dictionary.take(process_indices),
            "name": encoded.dictionary.take(name_indices),
        }
    )
    session.clear("dbml_work_names")
    session.insert("dbml_work_names", distinct.drop_null())
    keys = np.zeros(len(distinct), np.int64)
    if found := session.rows(f"sources/keys#{statement}"):
        items, found_keys = zip(*found, strict=True)
        keys[list(items)] = found_keys
    result: Integers = keys[pairs.indices.to_numpy()]
    return result
