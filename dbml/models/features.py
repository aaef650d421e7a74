"""Asks the database for features as of given moments."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from dbml.cluster.executor import batch_size
from dbml.database.session import Session

BATCH_MOMENTS = 20_000
KEY_COLUMNS = ("moment_key", "process_key")


class Encoding(NamedTuple):
    """A row of dbml_work_encodings."""

    process_key: int
    kind: str
    subject: int
    label: str | None
    code: float | None


ENCODING_SCHEMA = pa.schema(
    zip(Encoding._fields, [pa.int64(), pa.string(), pa.int64(), pa.string(), pa.float64()], strict=True)
)
Encodings = Sequence[Encoding]


def encodings_table(encodings: Encodings) -> pa.Table:
    return pa.Table.from_pylist([row._asdict() for row in encodings], ENCODING_SCHEMA)


def moments_at_times(case_keys: NDArray[np.int64], at_ms: NDArray[np.int64]) -> pa.Table:
    """Each moment sees every event of its case up to and including its time."""
    return pa.table({"case_key": case_keys, "at_ms": at_ms, "event_number": pa.nulls(len(at_ms), pa.int64())})


def moments_at_events(case_keys: NDArray[np.int64], event_numbers: NDArray[np.int64]) -> pa.Table:
    """Each moment sees its event and those before it, but not later ones at the same time."""
    return pa.table(
        {"case_key": case_keys, "at_ms": pa.nulls(len(event_numbers), pa.int64()), "event_number": event_numbers}
    )


def in_batches(moments: pa.Table) -> Iterator[pa.Table]:
    size = batch_size(len(moments), BATCH_MOMENTS)
    for first in range(0, len(moments), size):
        yield moments.slice(first, size)


def request_moments(session: Session, moments: pa.Table) -> None:
    """Fill dbml_work_moments with those of `moments` at which the case was open. moment_key is the row number."""
    session.clear("dbml_work_requests")
    session.insert("dbml_work_requests", moments.append_column("moment_key", pa.array(np.arange(len(moments)))))
    session.run("features/compute#moments")


def use_encodings(session: Session, encodings: Encodings | None = None) -> None:
    """Say which model the next features are for, by its encodings. None means the active model."""
    if encodings is None:
        session.fill("dbml_work_encodings")
        return
    session.clear("dbml_work_encodings")
    session.insert("dbml_work_encodings", encodings_table(encodings))
    session.run("features/encodings#analyze")


def read_encodings(session: Session, model_key: int) -> Encodings:
    return [Encoding(*row) for row in session.rows("features/encodings#read", model_key=model_key)]


def compute_features(session: Session) -> pd.DataFrame:
    """The features of dbml_work_moments: a row for each moment with any history. Call `use_encodings` first."""
    session.run("features/compute#features")
    return read_features(session)


def read_features(session: Session) -> pd.DataFrame:
    features = session.frame("features/compute#read")
    values = pd.DataFrame(features[feature_names(features)].to_numpy(np.float32), columns=feature_names(features))
    return pd.concat([features[list(KEY_COLUMNS)].astype(np.int64), values], axis="columns")


def feature_names(features: pd.DataFrame) -> list[str]:
    return [name for name in features.columns if name not in KEY_COLUMNS]
