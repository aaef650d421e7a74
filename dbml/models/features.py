"""Asks the database for features as of given moments."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from dbml.database.session import Session

BATCH_MOMENTS = 20_000
KEY_COLUMNS = ("moment_key", "process_key")


def moments_at_times(case_keys: NDArray[np.int64], at_ms: NDArray[np.int64]) -> pa.Table:
    """Each moment sees every event of its case up to and including its time."""
    return pa.table({"case_key": case_keys, "at_ms": at_ms, "event_number": pa.nulls(len(at_ms), pa.int64())})


def moments_at_events(case_keys: NDArray[np.int64], event_numbers: NDArray[np.int64]) -> pa.Table:
    """Each moment sees its event and those before it, but not later ones at the same time."""
    return pa.table(
        {"case_key": case_keys, "at_ms": pa.nulls(len(event_numbers), pa.int64()), "event_number": event_numbers}
    )


def in_batches(moments: pa.Table) -> Iterator[pa.Table]:
    for first in range(0, len(moments), BATCH_MOMENTS):
        yield moments.slice(first, BATCH_MOMENTS)


def request_moments(session: Session, moments: pa.Table) -> None:
    """Fill dbml_work_moments with those of `moments` at which the case was open. moment_key is the row number."""
    session.clear("dbml_work_requests")
    session.insert("dbml_work_requests", moments.append_column("moment_key", pa.array(np.arange(len(moments)))))
    session.run("features/compute#moments")


def compute_features(session: Session) -> pd.DataFrame:
    """The features of dbml_work_moments: a row for each moment whose process has any history."""
    session.run("features/compute#features")
    features = session.frame("features/compute#read")
    return features.astype({name: np.int64 if name in KEY_COLUMNS else np.float32 for name in features.columns})


def feature_names(features: pd.DataFrame) -> list[str]:
    return [name for name in features.columns if name not in KEY_COLUMNS]
