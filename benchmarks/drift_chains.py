"""A chain log, as the replay of a retraining policy sees it.

Features see nothing after their moment, so they are computed once. Each day's model is fitted once, for all policies.
It is smaller than a real one: only the point is fitted, on a fixed eight moments a case.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.drift_fits import Fits
from dbml.database.session import Session
from dbml.drift import remaining_time
from dbml.drift.findings import DriftCheck
from dbml.drift.measures import measure_distances, measure_durations, measure_error
from dbml.drift.windows import choose_windows
from dbml.learning.runtime import run_graph
from dbml.models.features import moments_at_times
from dbml.models.fitting import ModelSettings, SplitSamples, fit_settings
from dbml.models.gate import Incumbent, judge
from dbml.models.replay import Errors
from dbml.models.runtime import TimeModel
from dbml.models.sampling import Samples, collect_samples, draw_moments, training_cases
from dbml.models.training import split_cases
from dbml.times import DAY_MS, MINUTE_MS

MOMENTS_PER_CASE = 8


class Checker:
    """The product's check of a remaining-time model, but each case's features are computed only once."""

    def __init__(self, session: Session) -> None:
        self.session, self.rows, self._seen = session, pd.DataFrame(), set()
        self._names: dict[int, list[str]] = {}

    def check(self, now_ms: int, model: TimeModel, trained_until_ms: int, errors: pd.DataFrame) -> DriftCheck:
        latest_ms = self.session.value("drift/remaining_time#latest_outcome", now_ms=now_ms)
        windows = choose_windows(now_ms, latest_ms, trained_until_ms)
        cases = remaining_time.sample_cases(self.session, windows)
        self.observe(model, cases)
        rows = self.rows[self.rows["case_key"].isin(cases["case_key"])]
        weeks = rows["case_key"].map(cases.set_index("case_key")["week_number"]).to_numpy()
        if model.key not in self._names:
            self._names[model.key] = remaining_time.top_features(self.session, model, rows[weeks > 0])
        findings = measure_distances(self.session, weeks, rows["remaining_ms"], rows[self._names[model.key]])
        findings += measure_error(self.session, windows, model.key, errors)
        return DriftCheck(windows, findings + measure_durations(self.session, windows))

    def observe(self, model: TimeModel, cases: pd.DataFrame) -> None:
        if len(new := cases[~cases["case_key"].isin(self._seen)]):
            self._seen.update(new["case_key"])
            self.rows = pd.concat([self.rows, remaining_time.observe(self.session, model, new)], ignore_index=True)


@dataclass(frozen=True)
class _Fit:
    trial: bytes
    final: bytes


class ChainLog:
    def __init__(self, session: Session, cases: pd.DataFrame, days_ms: list[int], fits: Fits) -> None:
        """`cases` are the rows of dbml_case_facts."""
        self._session, self._fits, self._checker = session, fits, Checker(session)
        finished = cases[cases["state"] == "finished"].assign(case_weight=1.0)
        moments = draw_moments(finished, np.random.default_rng(0), most=MOMENTS_PER_CASE * len(finished))
        self._pool = collect_samples(session, moments, finished)
        scored = finished[finished["started_ms"].between(days_ms[0], days_ms[-1] + DAY_MS)]
        minutes = [
            (case.case_key, minute * MINUTE_MS)
            for case in scored.itertuples()
            for minute in range(-(-case.started_ms // MINUTE_MS), -(-case.ended_ms // MINUTE_MS))
        ]
        self._live = collect_samples(session, moments_at_times(*np.array(minutes).T.copy()), finished).rows
        self._ends = finished.set_index("case_key")["ended_ms"]
        self._checker.observe(
            TimeModel("", [], {}, frozenset()),
            finished[finished["ended_ms"].between(days_ms[0] - 70 * DAY_MS, days_ms[-1])],
        )
        self._cases, self._fit = cache(lambda now_ms: training_cases(session, now_ms)), cache(self._fit_once)

    def gate(self, now_ms: int, in_use: int | None) -> int | None:
        """As `train` does it: the model in use stands as it was validated, on the cases that it was not fitted to."""
        recent = split_cases(self._cases(now_ms))[1]
        rows = self._pool.of_cases(recent).rows
        errors, incumbent = self._errors(rows, self._fit(now_ms).trial), None
        if in_use is not None:
            fitted, held_out = split_cases(self._cases(in_use))
            is_stale = not recent["case_key"].isin(pd.concat([fitted, held_out])["case_key"]).any()
            graph = self._fit(in_use).final if is_stale else self._fit(in_use).trial
            incumbent = Incumbent(
                in_use, self._errors(rows[~rows["case_key"].isin(fitted["case_key"])], graph), is_stale
            )
        means = errors[["error_seconds", "statistics_error_seconds"]].sum() / len(rows)
        baseline = (rows["baseline"] * rows["scale_ms"] - rows["remaining_ms"]).abs().mean() / 1000
        verdict = judge(Errors(len(errors), len(rows), *means, baseline, np.nan), errors, incumbent)
        return {"new": now_ms, "current": in_use, "none": None}[verdict.use]

    def check(self, now_ms: int, model: int, errors: pd.DataFrame) -> DriftCheck:
        keys = frozenset(self._pool.rows["process_key"])
        stored = TimeModel("xgboost", self._pool.feature_names, {"point": self._fit(model).final}, keys, model)
        return self._checker.check(now_ms, stored, model, errors.replace({"model_key": {0: model}}))

    def answer(self, now_ms: int, model: int | None) -> pd.DataFrame:
        rows = self._live[self._live["at_ms"].between(now_ms, now_ms + DAY_MS, inclusive="left")]
        errors = self._errors(rows, self._fit(model).final if model and len(rows) else None)
        seconds = errors["error_seconds"]
        return errors.assign(known_ms=self._ends[errors.index], error_sum=seconds, score_sum=seconds / 60)

    def _fit_once(self, now_ms: int) -> _Fit:
        def fit() -> list[bytes]:
            cases = self._cases(now_ms)
            rows = self._pool.of_cases(cases).rows
            weights = rows["weight"] * rows["case_key"].map(cases.set_index("case_key")["case_weight"])
            samples = Samples(rows.assign(weight=weights), self._pool.feature_names)
            split = SplitSamples(*map(samples.of_cases, split_cases(cases)), 0.9, 0, parts=["point"])
            trial = fit_settings(ModelSettings("xgboost"), split)
            return [each.model().parts["point"] for each in (trial, trial.refit(samples))]

        return _Fit(*self._fits.get(now_ms, fit))

    def _errors(self, rows: pd.DataFrame, graph: bytes | None) -> pd.DataFrame:
        return case_errors(Samples(rows, self._pool.feature_names), graph)


def case_errors(samples: Samples, graph: bytes | None) -> pd.DataFrame:
    """As `replay.case_errors` gives them. Without a graph, statistics answer."""
    rows = samples.rows
    predicted = samples.times_left(run_graph(graph, samples.matrix())) if graph else rows["estimate_ms"]
    errors = {
        "prediction_count": 1,
        "error_seconds": (np.maximum(predicted, 1000) - rows["remaining_ms"]).abs() / 1000,
        "statistics_error_seconds": (rows["estimate_ms"] - rows["remaining_ms"]).abs() / 1000,
    }
    return pd.DataFrame(errors).groupby(rows["case_key"]).sum()
