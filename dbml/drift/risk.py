"""Checks and retrains the incident risk and step failure models."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.drift.findings import DriftCheck, Finding
from dbml.drift.measures import measure_distances, measure_error
from dbml.drift.task import Reference
from dbml.drift.windows import REFERENCE_WEEKS, WEEK_MS, Windows, choose_windows, sample_weeks
from dbml.learning.lifecycle import TrainingResult
from dbml.learning.runtime import Matrix
from dbml.risk.model import STEP_FAILURE, read_model
from dbml.risk.tasks import source_of, tasks_with_data
from dbml.risk.training import train
from dbml.times import HOUR_MS

MOST_MOMENTS_PER_WEEK = 2000
MOST_STEPS = 1000


@dataclass(frozen=True)
class RiskTask:
    name: str
    # Only a search takes up new measures and signals.
    tune_every: timedelta | None = timedelta(days=60)

    def has_data(self, session: Session, now_ms: int) -> bool:
        return self.name in tasks_with_data(session)

    def check(self, session: Session, reference: Reference, now_ms: int) -> DriftCheck | None:
        model = read_model(session, reference.model_key)
        source = source_of(model)
        from_ms = min(now_ms, reference.trained_until_ms) - (REFERENCE_WEEKS + 1) * WEEK_MS - (model.horizon_ms or 0)
        rows = source.labelled(session, now_ms, from_ms)
        if rows.empty:
            return None
        windows = choose_windows(now_ms, int(rows["known_ms"].max()), reference.trained_until_ms)
        names = model.top_features
        watched = _of_some_steps(rows) if self.name == STEP_FAILURE else rows
        findings = compare_moments(session, windows, watched, names, lambda some: source.features(session, some, names))
        scores = session.frame("drift/risk#scores", task=self.name, from_ms=from_ms)
        if len(scores):
            findings += measure_error(session, windows, model.key, _brier_sums(scores, rows))
        return DriftCheck(windows, findings)

    def train(self, database: Database, *, tune: bool) -> TrainingResult:
        return train(database, self.name, tune=tune)


def compare_moments(
    session: Session, windows: Windows, rows: pd.DataFrame, names: list[str], read: Callable[[pd.DataFrame], Matrix]
) -> list[Finding]:
    """The four distances of labelled moments. Each belongs to the week in which its outcome became known."""
    weeks = windows.week_numbers(rows["known_ms"])
    keys = pd.util.hash_pandas_object(rows[["subject_key", "moment_ms"]], index=False).to_numpy().view(np.int64)
    is_kept = sample_weeks(keys, weeks, MOST_MOMENTS_PER_WEEK)
    if not is_kept.any():
        return []
    features = pd.DataFrame(read(rows[is_kept]), columns=names)
    return measure_distances(session, weeks[is_kept], rows["label"][is_kept], features)


def _of_some_steps(rows: pd.DataFrame) -> pd.DataFrame:
    """A step's features cost its whole lookback, whether one of its moments is wanted or all."""
    steps = rows["subject_key"].unique()
    return rows[rows["subject_key"].isin(steps[np.argsort(pd.util.hash_array(steps))[:MOST_STEPS]])]


def _brier_sums(scores: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """By the hour, as there may be millions of scores."""
    judged = scores.merge(rows, on=["subject_key", "moment_ms"])
    judged = judged.assign(hour=judged["known_ms"] // HOUR_MS, error=(judged["probability"] - judged["label"]) ** 2)
    return judged.groupby(["model_key", "hour"], as_index=False).agg(
        known_ms=("known_ms", "max"), error_sum=("error", "sum"), prediction_count=("error", "size")
    )
