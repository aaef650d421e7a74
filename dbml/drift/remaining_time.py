"""Checks and retrains the remaining-time model.

The reference is drawn from the log at each check, so any stored model can be checked, whichever version stored it.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.drift.findings import DriftCheck
from dbml.drift.measures import FEATURE_COUNT, measure_distances, measure_durations, measure_error
from dbml.drift.task import Reference
from dbml.drift.windows import Windows, choose_windows, sample_weeks
from dbml.learning import registry
from dbml.learning.families.catalog import FAMILIES, why_unusable
from dbml.learning.lifecycle import TrainingResult
from dbml.models import storage, training
from dbml.models.features import moments_at_times
from dbml.models.fitting import ModelSettings
from dbml.models.importance import shuffled_importance
from dbml.models.runtime import TimeModel
from dbml.models.sampling import collect_samples

MOST_CASES_PER_WEEK = 100
MOMENTS_PER_CASE = 8
MOST_SHUFFLED_MOMENTS = 1000
# These move with the date, which is no news.
CALENDAR_FEATURES = ("weekday", "month_turn")


class RemainingTime:
    name = registry.REMAINING_TIME
    # A search may choose a network, which would slow the ticks of a user who never asked for one.
    tune_every = None

    def has_data(self, session: Session, now_ms: int) -> bool:
        return session.value("drift/remaining_time#latest_outcome", now_ms=now_ms) is not None

    def check(self, session: Session, reference: Reference, now_ms: int) -> DriftCheck | None:
        storage.usable_model(session)
        model = storage.read_model(session, reference.model_key)
        latest_ms = session.value("drift/remaining_time#latest_outcome", now_ms=now_ms)
        if latest_ms is None:
            return None
        windows = choose_windows(now_ms, latest_ms, reference.trained_until_ms)
        findings = []
        cases = sample_cases(session, windows)
        if cases["week_number"].nunique() > 1:
            rows = observe(session, model, cases).merge(cases[["case_key", "week_number"]], on="case_key")
            names = top_features(session, model, rows[rows["week_number"] > 0])
            findings = measure_distances(session, rows["week_number"].to_numpy(), rows["remaining_ms"], rows[names])
        errors = session.frame(
            "drift/remaining_time#live_errors",
            from_ms=windows.back_to_back().reference_start_ms,
            until_ms=windows.end_ms,
        )
        findings += measure_error(session, windows, registry.active_key(session) or 0, errors)
        return DriftCheck(windows, findings + measure_durations(session, windows))

    def train(self, database: Database, *, tune: bool) -> TrainingResult:
        if tune:
            return training.train(database, model=training.AUTO)
        return training.train(database, settings=_settings_in_use(database))


def sample_cases(session: Session, windows: Windows) -> pd.DataFrame:
    """case_key, started_ms, ended_ms and week_number."""
    cases = session.frame("drift/remaining_time#cases", from_ms=windows.reference_start_ms, until_ms=windows.end_ms)
    weeks = windows.week_numbers(cases["ended_ms"])
    return cases.assign(week_number=weeks)[sample_weeks(cases["case_key"], weeks, MOST_CASES_PER_WEEK)]


def spread_moments(cases: pd.DataFrame) -> pa.Table:
    """Evenly spread over each case, so that where they fall adds no noise."""
    keys, started, ended = (cases[column].to_numpy(np.int64) for column in ("case_key", "started_ms", "ended_ms"))
    shares = (np.arange(MOMENTS_PER_CASE) + 0.5) / MOMENTS_PER_CASE
    at_ms = started[:, None] + (np.outer(ended - started, shares)).astype(np.int64)
    return moments_at_times(np.repeat(keys, MOMENTS_PER_CASE), at_ms.ravel())


def observe(session: Session, model: TimeModel, cases: pd.DataFrame) -> pd.DataFrame:
    """The features and the time left, at some moments of each case."""
    return collect_samples(session, spread_moments(cases), cases.assign(case_weight=1.0), model.encodings).rows


def top_features(session: Session, model: TimeModel, rows: pd.DataFrame) -> list[str]:
    """Those whose shuffling adds most to the model's error on `rows`."""
    rows = rows[rows["process_key"].isin(model.process_keys)]
    if rows.empty:
        return []
    rng = np.random.default_rng(0)
    some = rows.sample(min(len(rows), MOST_SHUFFLED_MOMENTS), random_state=rng)
    names = shuffled_importance(session, model, some, rng).index
    return [name for name in names if name not in CALENDAR_FEATURES][:FEATURE_COUNT]


def _settings_in_use(database: Database) -> ModelSettings | None:
    """What a user or a search chose is kept, where this host can still fit it."""
    with database.reading() as session:
        key = registry.active_key(session)
        stored = {} if key is None else registry.read_settings(session, key)[1]
    if stored.get("family") not in FAMILIES:
        return None
    settings = ModelSettings(**stored)
    return None if why_unusable(settings.by_family) else settings
