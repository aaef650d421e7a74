"""Draws the capped, seeded sample of moments that models are trained and validated on."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from dbml.cluster.executor import map_batches
from dbml.database.session import Session
from dbml.models.features import (
    Encodings,
    compute_features,
    feature_names,
    in_batches,
    moments_at_events,
    moments_at_times,
    request_moments,
    use_encodings,
)

LEAST_CASES_PER_PROCESS = 5
MOST_CASE_WEIGHT = 10
# Processes drift, so later cases count for more.
OLDEST_CASE_WEIGHT = 0.25


@dataclass(frozen=True)
class Mix:
    """How many moments a kind of process gets, and how they divide between log rows and the time between."""

    most: int
    most_per_case: int
    event_share: float
    timed_per_event: float


# A chain's moments cost about twice as much, and those of one run say much the same.
CHAIN_MIX = Mix(most=24_000, most_per_case=60, event_share=0.2, timed_per_event=20)
CASELOAD_MIX = Mix(most=60_000, most_per_case=60, event_share=0.8, timed_per_event=0.25)


@dataclass(frozen=True)
class Samples:
    """`rows` has the features, and case_key, process_key, at_ms, seen_number, remaining_ms and weight."""

    rows: pd.DataFrame
    feature_names: list[str]
    encodings: Encodings = ()

    def of_cases(self, cases: pd.DataFrame) -> Samples:
        return replace(self, rows=self.rows[self.rows["case_key"].isin(cases["case_key"])])

    def matrix(self) -> NDArray[np.float32]:
        return self.rows[self.feature_names].to_numpy(np.float32)

    def targets(self) -> NDArray[np.float64]:
        """The outputs that would be exactly right: the inverse of `times_left`."""
        miss = ((self.rows["remaining_ms"] - self.rows["estimate_ms"]) / self.rows["scale_ms"]).to_numpy(np.float64)
        return np.asarray(np.sign(miss) * (np.sqrt(0.25 + np.abs(miss)) - 0.5))

    def weights(self) -> NDArray[np.float64]:
        weights = self.rows["weight"].to_numpy(np.float64)
        return np.asarray(weights / weights.mean())

    def times_left(self, outputs: NDArray[np.floating]) -> NDArray[np.float64]:
        """What a model's outputs mean, in milliseconds, as dbml_work_estimates reads them."""
        estimate, scale = (self.rows[column].to_numpy(np.float64) for column in ("estimate_ms", "scale_ms"))
        return np.asarray(np.maximum(estimate + scale * outputs * (1 + np.abs(outputs)), 0))


def training_cases(session: Session, until_ms: int, started_before_ms: int | None = None) -> pd.DataFrame:
    """The normal cases that had finished by `until_ms`, in that order, in processes with enough of them."""
    last_start_ms = until_ms if started_before_ms is None else min(until_ms, started_before_ms - 1)
    cases = session.frame("training/cases#choose", until_ms=until_ms, last_start_ms=last_start_ms)
    cases = cases[cases.groupby("process_key")["case_key"].transform("size") >= LEAST_CASES_PER_PROCESS]
    starts = session.frame("training/cases#starts", last_start_ms=last_start_ms)
    return cases.assign(case_weight=case_weights(cases, starts))


def case_weights(cases: pd.DataFrame, starts: pd.DataFrame) -> pd.Series[float]:
    """Later cases weigh more. And long cases are the ones still open, so each finished one also stands for those.

    If the cases that started early enough to run as long as this one did have half of the weight, it counts twice.
    `starts` has every case, finished or not.
    """
    weights = pd.Series(1.0, cases.index)
    latest_starts = cases["ended_ms"].max() - (cases["ended_ms"] - cases["started_ms"])
    starts_by_process = dict(list(starts.groupby("process_key")["started_ms"]))
    for process_key, latest in latest_starts.groupby(cases["process_key"]):
        started = np.sort(starts_by_process[process_key])
        recency = OLDEST_CASE_WEIGHT ** np.linspace(1, 0, len(started))
        seen_share = (np.cumsum(recency) / recency.sum())[np.searchsorted(started, latest, side="right") - 1]
        own_recency = recency[np.searchsorted(started, cases["started_ms"][latest.index])]
        weights[latest.index] = own_recency / np.maximum(seen_share, 1 / MOST_CASE_WEIGHT)
    return weights


def draw_moments(
    cases: pd.DataFrame, rng: np.random.Generator, encodings: Encodings = (), most: int | None = None
) -> pa.Table:
    """Moments fall on log rows, and anywhere in time, since a tick comes at any time."""
    is_caseload = cases["process_key"].isin([row.process_key for row in encodings if row.kind == "caseload"])
    groups = [(cases[is_caseload], CASELOAD_MIX), (cases[~is_caseload], CHAIN_MIX)]
    groups = [(group, mix) for group, mix in groups if len(group)]
    moments = pa.concat_tables(
        _draw(group, min((most or mix.most) // len(groups), mix.most_per_case * len(group)), mix, rng)
        for group, mix in groups
    )
    # Neighbouring cases share their history, so a batch computes less of it.
    return moments.sort_by("case_key")


def _draw(cases: pd.DataFrame, count: int, mix: Mix, rng: np.random.Generator) -> pa.Table:
    keys, started, ended, event_counts = (
        cases[column].to_numpy(np.int64) for column in ("case_key", "started_ms", "ended_ms", "event_count")
    )
    # The last event ends the case, and leaves nothing to predict.
    open_counts = np.maximum(event_counts - 1, 1)
    ends = np.cumsum(open_counts)
    numbers = rng.choice(ends[-1], min(round(count * mix.event_share), ends[-1]), replace=False)
    numbered = np.searchsorted(ends, numbers, side="right")

    # More ticks see a long case than a short one. The cap keeps a few very long ones from taking the sample.
    lengths = pd.Series(ended - started)
    shares = (lengths / lengths.groupby(cases["process_key"].to_numpy()).transform("mean")).clip(upper=3).to_numpy()
    timed_count = round(min(count * (1 - mix.event_share), mix.timed_per_event * ends[-1]))
    timed = rng.choice(len(cases), timed_count, p=shares / shares.sum())
    return pa.concat_tables(
        [
            moments_at_times(keys[timed], rng.integers(started[timed], ended[timed])),
            moments_at_events(keys[numbered], ends[numbered] - numbers),
        ]
    )


def collect_samples(session: Session, moments: pa.Table, cases: pd.DataFrame, encodings: Encodings = ()) -> Samples:
    read = list(map_batches(session, partial(_read_batch, encodings), in_batches(moments)))
    names, batches = read[0][0], [batch for _, batch in read if len(batch)] or [read[0][1]]
    rows = pd.concat(batches, ignore_index=True)
    # An output's error costs its scale. Processes count alike, whether they take minutes or months.
    weights = rows["scale_ms"] / rows.groupby("process_key")["scale_ms"].transform("mean")
    weights *= rows["case_key"].map(cases.set_index("case_key")["case_weight"])
    varying = [name for name in names if rows[name].nunique(dropna=False) > 1]
    return Samples(pd.concat([rows, weights.rename("weight")], axis="columns"), varying, encodings)


def _read_batch(encodings: Encodings, session: Session, moments: pa.Table) -> tuple[list[str], pd.DataFrame]:
    """The names of the features, and the features beside their targets."""
    use_encodings(session, encodings)
    request_moments(session, moments)
    features = compute_features(session)
    return feature_names(features), features.merge(session.frame("training/cases#targets"), on="moment_key")
