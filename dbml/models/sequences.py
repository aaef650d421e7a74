"""Reads the log rows that a sequence model sees at each moment."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from dbml.database.session import Session
from dbml.learning.sequences import WINDOW, Indexes, Sequences

# Stored models depend on these and their order.
EVENT_TYPES = ("start", "complete", "error", "warning")


def window_start(position: Indexes) -> Indexes:
    """Where in its case the pass for a moment begins. In a long case it covers half a window to a whole one."""
    half = WINDOW // 2
    return np.maximum(position // half - 1, 0) * half


def read_events(session: Session, moments: pd.DataFrame) -> pd.DataFrame:
    """The log rows that `moments` (case_key, seen_number) read, and none after each case's last moment."""
    numbers = moments.groupby("case_key")["seen_number"].agg(["min", "max"]).astype(np.int64)
    spans = {
        "case_key": numbers.index.to_numpy(np.int64),
        # One more row in front gives the first one its gap.
        "first_number": window_start(numbers["min"].to_numpy() - 1),
        "last_number": numbers["max"].to_numpy(),
    }
    session.clear("dbml_work_event_spans")
    session.insert("dbml_work_event_spans", pa.table(spans))
    session.run("models/sequences#prepare")
    return pd.concat(map(_compact, session.frames("models/sequences#events")), ignore_index=True)


def to_sequences(events: pd.DataFrame, moments: pd.DataFrame, features: NDArray[np.float32]) -> Sequences:
    """Join what `read_events` gave to some of the moments that it was asked for."""
    wanted = pd.MultiIndex.from_frame(moments[["case_key", "seen_number"]].astype(np.int64))
    lasts = pd.MultiIndex.from_frame(events[["case_key", "event_number"]]).get_indexer(wanted)
    position = moments["seen_number"].to_numpy(np.int64) - 1
    measures = np.column_stack(
        [
            *(events["type_number"] == number for number in range(len(EVENT_TYPES))),
            events[["gap_seconds", "age_seconds", "row_count"]],
        ]
    )
    firsts = lasts - (position - window_start(position))
    return Sequences(events["activity_key"].to_numpy(np.int64), measures.astype(np.float32), firsts, lasts, features)


def _compact(events: pd.DataFrame) -> pd.DataFrame:
    """A sample's cases may have millions of rows, so none keeps a Python object."""
    type_numbers = pd.Index(EVENT_TYPES).get_indexer(pd.Index(events.pop("event_type"))).astype(np.int8)
    kinds = {name: np.int32 if name.endswith(("_key", "_number")) else np.float32 for name in events.columns}
    return events.astype(kinds).assign(type_number=type_numbers)
