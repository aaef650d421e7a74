"""Draws the capped, seeded sample of moments that models are trained and validated on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.models.features import (
    compute_features,
    feature_names,
    in_batches,
    moments_at_events,
    moments_at_times,
    request_moments,
)

MOST_MOMENTS = 100_000
MOST_MOMENTS_PER_CASE = 60
LEAST_CASES_PER_PROCESS = 5


@dataclass(frozen=True)
class Samples:
    """`rows` has the features, and case_key, process_key, at_ms and remaining_ms."""

    rows: pd.DataFrame
    feature_names: list[str]

    def of_cases(self, cases: pd.DataFrame) -> "Samples":
        return Samples(self.rows[self.rows["case_key"].isin(cases["case_key"])], self.feature_names)


def training_cases(session: Session, until_ms: int) -> pd.DataFrame:
    """The normal cases that had finished by `until_ms`, oldest first, in processes with enough of them."""
    cases = session.frame("training/cases#choose", until_ms=until_ms)
    return cases[cases.groupby("process_key")["case_key"].transform("size") >= LEAST_CASES_PER_PROCESS]


def draw_moments(cases: pd.DataFrame, rng: np.random.Generator) -> pa.Table:
    """Half the moments fall on log rows, and half anywhere in time, since a tick comes at any time."""
    count = min(MOST_MOMENTS, MOST_MOMENTS_PER_CASE * len(cases)) // 2
    keys, started, ended, event_counts = (
        cases[column].to_numpy(np.int64) for column in ("case_key", "started_ms", "ended_ms", "event_count")
    )
    timed, numbered = rng.integers(len(cases), size=(2, count))
    at_events = np.unique([keys[numbered], rng.integers(1, event_counts[numbered], endpoint=True)], axis=1)
    moments = pa.concat_tables(
        [moments_at_times(keys[timed], rng.integers(started[timed], ended[timed])), moments_at_events(*at_events)]
    )
    # Neighbouring cases share their history, so a batch computes less of it.
    return moments.sort_by("case_key")


def collect_samples(session: Session, moments: pa.Table) -> Samples:
    batches = []
    for batch in in_batches(moments):
        request_moments(session, batch)
        features = compute_features(session)
        batches.append(features.merge(session.frame("training/cases#targets"), on="moment_key"))
    return Samples(pd.concat(batches, ignore_index=True), feature_names(features))
