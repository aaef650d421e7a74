"""Gives names their integer keys, and appends events and rejections to the raw log."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.session import Session
from dbml.sources.events import EventBatch
from dbml.sources.files.text import Integers, flags

REMEMBERED_NAMES = 50_000


class EventWriter:
    """Stores one source's batches inside a writing transaction, and marks their cases as changed.

    It remembers which cases it has marked, so it must not be used again after a refresh.
    """

    def __init__(self, session: Session, source_key: int) -> None:
        self.session, self.source_key = session, source_key
        self.cases, self.activities = _Keys(session, "case_keys"), _Keys(session, "activity_keys")

    def write(self, batch: EventBatch) -> None:
        store_rejections(self.session, self.source_key, batch.rejections)
        events = batch.events
        if not events.num_rows:
            return
        processes = events["process"].combine_chunks().dictionary_encode()
        case_keys = self.cases.find(processes, events["case_id"])
        rows = events.drop_columns(["process", "case_id", "activity"]).append_column("case_key", [case_keys])
        rows = rows.append_column("activity_key", [self.activities.find(processes, events["activity"])])
        rows = rows.append_column("source_key", pa.repeat(self.source_key, len(rows)))
        # A case's rows then lie together, which speeds up the index now and every read of that case later.
        self.session.insert("dbml_events", rows.take(np.argsort(case_keys, kind="stable")))


def store_rejections(session: Session, source_key: int, rejections: pa.Table) -> None:
    session.insert("dbml_rejections", rejections.append_column("source_key", pa.repeat(source_key, len(rejections))))


class _Keys:
    """Only recent names are kept, and the database is asked about the rest, so memory stays flat."""

    def __init__(self, session: Session, statement: str) -> None:
        self.session, self.statement = session, f"sources/keys#{statement}"
        self.labels, self.keys = pa.array([], pa.string()), np.empty(0, np.int64)

    def find(self, processes: pa.DictionaryArray, names: pa.ChunkedArray) -> Integers:
        """Each row's key, or 0 where it has no name."""
        encoded = names.combine_chunks().dictionary_encode(null_encoding="encode")
        name_count = len(encoded.dictionary)
        codes = processes.indices.to_numpy().astype(np.int64) * name_count + encoded.indices.to_numpy()
        pairs = pa.array(codes).dictionary_encode()
        process_indices, name_indices = np.divmod(pairs.dictionary.to_numpy(), name_count)
        keys = self._distinct_keys(processes.dictionary.take(process_indices), encoded.dictionary.take(name_indices))
        return keys[np.asarray(pairs.indices, np.int64)]

    def _distinct_keys(self, processes: pa.Array, names: pa.Array) -> Integers:
        labels = pc.binary_join_element_wise(processes, names, "\0")
        places = pc.index_in(labels, self.labels)
        keys: Integers = np.append(self.keys, 0)[places.fill_null(-1).to_numpy()]
        new = np.flatnonzero(flags(places.is_null()) & flags(names.is_valid()))
        if len(new):
            self.session.clear("dbml_work_names")
            asked = pa.table({"item": new, "process": processes.take(new), "name": names.take(new)})
            self.session.insert("dbml_work_names", asked)
            items, found = zip(*self.session.rows(self.statement), strict=True)
            keys[list(items)] = found
            self.labels = pa.concat_arrays([self.labels, labels.take(new)])[-REMEMBERED_NAMES:]
            self.keys = np.append(self.keys, keys[new])[-REMEMBERED_NAMES:]
        return keys
