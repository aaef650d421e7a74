"""Hands samples to the SQL in sql/drift/, which measures and judges them in the same way for every task."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Row

from dbml.database.session import Session
from dbml.drift.findings import DURATION, ERROR, Finding
from dbml.drift.windows import OUTSIDE, Windows

FEATURE_COUNT = 5
NO_FEATURE = -1


def measure_distances(
    session: Session, week_numbers: NDArray[np.int64], outcomes: ArrayLike, features: pd.DataFrame
) -> list[Finding]:
    """The four distances, for each of up to FEATURE_COUNT columns of `features`. NaN is a missing value."""
    names = dict(enumerate(features.columns))
    values = {"y": np.asarray(outcomes)} | {f"x_{slot}": features[name].to_numpy() for slot, name in names.items()}
    samples = pd.DataFrame(values, dtype=np.float64).assign(week_number=week_numbers)
    _stage(session, "dbml_work_drift_samples", samples)
    rows = session.rows("drift/distances")
    return [_finding(row, feature=names.get(row.slot)) for row in rows if row.slot == NO_FEATURE or row.slot in names]


def measure_error(session: Session, windows: Windows, model_key: int, errors: pd.DataFrame) -> list[Finding]:
    """`errors` has known_ms, model_key, error_sum and prediction_count, from live predictions.

    The model's errors in the window are set against those of whichever models answered in the weeks just before.
    """
    weeks = windows.back_to_back().week_numbers(errors["known_ms"])
    weeks[(weeks == 0) & (errors["model_key"].to_numpy() != model_key)] = OUTSIDE
    sums = errors[["error_sum", "prediction_count"]].astype({"error_sum": np.float64, "prediction_count": np.int64})
    _stage(session, "dbml_work_drift_errors", sums.assign(week_number=weeks))
    return [_finding(row, measure=ERROR) for row in session.rows("drift/error")]


def measure_durations(session: Session, windows: Windows) -> list[Finding]:
    """Each process alone, since the pooled distances hardly move when one of a hundred changes."""
    rows = session.rows(
        "drift/durations",
        start_ms=windows.start_ms,
        end_ms=windows.end_ms,
        reference_start_ms=windows.reference_start_ms,
        reference_end_ms=windows.reference_end_ms,
    )
    return [_finding(row, measure=DURATION, feature="row_count" if row.is_by_rows else None) for row in rows]


def _finding(row: Row[*tuple[Any, ...]], **others: str | None) -> Finding:
    values: dict[str, Any] = row._asdict() | others | {"sample_count": int(row.sample_count)}
    return Finding(**{field.name: values[field.name] for field in fields(Finding) if field.name in values})


def _stage(session: Session, table: str, rows: pd.DataFrame) -> None:
    session.clear(table)
    session.insert(table, pa.Table.from_pandas(rows[rows["week_number"] != OUTSIDE], preserve_index=False))
