"""The five models of Di Nepi's thesis, with its features, as baselines for the chain protocol.

There is one sample per finished step, and one at each case's start so that every moment has an answer.

- "reduced": the chain, weekday, time of day, elapsed time, and the last step's job, duration and error count.
- "full": those, and the same of the steps before. Trees get the last TREE_STEPS of them, left-padded; networks
  read the whole case in one causal pass, through the product's own network code.

The latest VALIDATION_SHARE of the training cases chooses among each model's candidates, and stops boosting and
descent. The chosen trees are then fitted again on all training cases. A model has `seconds` of one core for its
candidates: networks divide it between the thesis's set-up and a lighter one; trees try theirs in order while it lasts.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import xgboost
from sklearn.ensemble import RandomForestRegressor

from dbml.database.connection import Database
from dbml.database.stored_settings import stored_zone
from dbml.learning.sequences import Sequences
from dbml.models.sequences import window_start
from dbml.times import to_ms

FAMILIES = ("forest", "xgboost", "lstm", "gru", "transformer")
FEATURE_SETS = ("full", "reduced")
VALIDATION_SHARE = 2 / 9  # the thesis splits 70/20/10
TREE_STEPS = 8
MOST_TREE_SAMPLES = 40_000
STEP_COLUMNS = ["activity_key", "duration", "error_count"]
MOMENT_COLUMNS = ["weekday", "time_of_day", "elapsed"]

FORESTS = [
    {"min_samples_leaf": leaf, "max_features": share} for leaf, share in ((20, 0.5), (100, 0.5), (5, 0.3), (300, 1.0))
]
BOOSTERS = [
    {"objective": f"reg:{error}error", "max_depth": depth}
    for error, depth in (("absolute", 6), ("squared", 6), ("absolute", 3), ("absolute", 9), ("squared", 3))
]
# Width, layers and learning rate: the thesis's, then a lighter or quicker one that gets further on a small budget.
NETWORKS = {
    "lstm": [(200, 3, 0.01), (48, 1, 0.01)],
    "gru": [(100, 2, 0.001), (48, 1, 0.01)],
    "transformer": [(36, 1, 0.001), (36, 1, 0.01)],
}


@dataclass(frozen=True)
class Split:
    """Row numbers in the table of steps."""

    fitting: np.ndarray
    validation: np.ndarray
    asked: np.ndarray


def thesis_errors(
    database: Database, until: datetime, moments: pd.DataFrame, families: Sequence[str] = FAMILIES, seconds: float = 20
) -> dict[str, float]:
    """Each model's MAE in seconds at `moments` (case_key, at_ms, actual_ms), by its better way between rows."""
    actual = moments["actual_ms"].to_numpy(float)
    return {
        name: min(float(np.abs(way - actual).mean()) for way in ways) / 1000
        for name, ways in thesis_predictions(database, until, moments, families, seconds).items()
    }


def thesis_predictions(
    database: Database, until: datetime, moments: pd.DataFrame, families: Sequence[str] = FAMILIES, seconds: float = 20
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each model's milliseconds left at `moments` (case_key, at_ms): standing still, and counting down."""
    steps = read_steps(database)
    latest = _latest_steps(steps, moments)
    asked, asked_number = np.unique(latest, return_inverse=True)
    split = split_by_time(steps, until, asked)
    since_ms = moments["at_ms"].to_numpy() - steps["at_ms"].to_numpy()[latest]

    predictions = {}
    for family in families:
        run = _run_network if family in NETWORKS else _run_trees
        for feature_set in FEATURE_SETS:
            still = np.maximum(1000.0 * run(family, feature_set, steps, split, seconds)[asked_number], 0)
            predictions[f"thesis {family}, {feature_set}"] = (still, np.maximum(still - since_ms, 0))
    return predictions


def split_by_time(steps: pd.DataFrame, until: datetime, asked: np.ndarray) -> Split:
    is_known = (steps["case_ended_ms"] <= to_ms(until)) & (steps["remaining"] >= 0)
    cut_ms = steps["case_started_ms"][is_known & (steps["position"] == 0)].quantile(1 - VALIDATION_SHARE)
    is_earlier = steps["case_started_ms"] <= cut_ms
    return Split(np.flatnonzero(is_known & is_earlier), np.flatnonzero(is_known & ~is_earlier), asked)


def read_steps(database: Database) -> pd.DataFrame:
    """A row per case start and finished step, in order. Lengths are in seconds; only `remaining` is hindsight."""
    with database.reading() as session:
        zone = stored_zone(session)
        cases, attempts, gaps = (
            pd.read_sql_table(table, session.connection)
            for table in ("dbml_case_facts", "dbml_attempts", "dbml_restart_gaps")
        )
    attempts = attempts.dropna(subset="end_number").sort_values(["case_key", "end_number"])
    attempts = attempts.assign(
        at_ms=attempts["ended_ms"].astype(np.int64),
        duration=(attempts["ended_ms"] - attempts["started_ms"]) / 1000,
        error_count=(attempts["outcome"] == "error").groupby(attempts["case_key"]).cumsum(),
    )
    starts = cases.assign(at_ms=cases["started_ms"], activity_key=0, duration=0.0, error_count=0)
    steps = pd.concat([part[["case_key", "at_ms", *STEP_COLUMNS]] for part in (starts, attempts)])
    steps = steps.sort_values("case_key", kind="stable", ignore_index=True)

    case = cases.set_index("case_key").loc[steps["case_key"]].reset_index()
    gaps = steps[["case_key", "at_ms"]].reset_index().merge(gaps, on="case_key")
    waits = pd.DataFrame(
        {
            "known": (gaps["until_ms"] - gaps["from_ms"]).where(gaps["known_ms"] <= gaps["at_ms"], 0),
            "ahead": (gaps["until_ms"] - np.maximum(gaps["from_ms"], gaps["at_ms"])).clip(lower=0),
        },
        dtype=float,
    )
    waits = waits.groupby(gaps["index"]).sum().reindex(steps.index, fill_value=0)
    local = pd.to_datetime(steps["at_ms"], unit="ms", utc=True).dt.tz_convert(zone).dt
    return steps.assign(
        process_key=case["process_key"],
        case_started_ms=case["started_ms"],
        case_ended_ms=case["past_ended_ms"].astype(float),
        position=steps.groupby("case_key").cumcount(),
        weekday=local.day_of_week,
        time_of_day=local.hour + local.minute / 60,
        elapsed=(steps["at_ms"] - case["started_ms"] - waits["known"]) / 1000,
        remaining=(case["past_ended_ms"].astype(float) - steps["at_ms"] - waits["ahead"]) / 1000,
    )


def _latest_steps(steps: pd.DataFrame, moments: pd.DataFrame) -> np.ndarray:
    left, right = (
        frame[["case_key", "at_ms"]].astype(np.int64).assign(row=np.arange(len(frame))).sort_values(["at_ms", "row"])
        for frame in (moments, steps)
    )
    joined = pd.merge_asof(left, right, on="at_ms", by="case_key", suffixes=("", "_of_step"))
    return joined.sort_values("row")["row_of_step"].to_numpy(np.int64)


def _run_trees(family: str, feature_set: str, steps: pd.DataFrame, split: Split, seconds: float) -> np.ndarray:
    by_case = steps.groupby("case_key")[STEP_COLUMNS]
    earlier = [by_case.shift(back, fill_value=0) for back in range(1, TREE_STEPS)] if feature_set == "full" else []
    position = [steps["position"]] if feature_set == "full" else []
    table = np.column_stack([steps[["process_key", *MOMENT_COLUMNS, *STEP_COLUMNS]], *position, *earlier])
    features, targets = table.astype(np.float32), steps["remaining"].to_numpy()

    def fit(settings: dict, rows: np.ndarray, stopping: np.ndarray | None = None):
        rows = np.random.default_rng(0).permutation(rows)[:MOST_TREE_SAMPLES]
        if family == "forest":
            forest = RandomForestRegressor(60, max_samples=0.3, random_state=0, **settings)
            return forest.fit(features[rows], targets[rows])
        patience, evaluations = (None, None) if stopping is None else (20, [(features[stopping], targets[stopping])])
        booster = xgboost.XGBRegressor(
            **{"n_estimators": 400, **settings}, learning_rate=0.1, n_jobs=1, early_stopping_rounds=patience
        )
        return booster.fit(features[rows], targets[rows], eval_set=evaluations, verbose=False)

    started, tried = time.process_time(), []
    for settings in FORESTS if family == "forest" else BOOSTERS:
        model = fit(settings, split.fitting, split.validation)
        rounds = {} if family == "forest" else {"n_estimators": model.best_iteration + 1}
        tried.append((_error(model.predict(features[split.validation]), targets[split.validation]), settings | rounds))
        if time.process_time() - started > seconds:
            break
    _, best = min(tried, key=lambda trial: trial[0])
    return fit(best, np.concatenate([split.fitting, split.validation])).predict(features[split.asked])


def as_sequences(steps: pd.DataFrame, feature_set: str) -> Sequences:
    rows, position = np.arange(len(steps)), steps["position"].to_numpy()
    return Sequences(
        steps["activity_key"].to_numpy(np.int64),
        steps[["duration", "error_count", *MOMENT_COLUMNS]].to_numpy(np.float32),
        rows - (position - window_start(position)) if feature_set == "full" else rows,
        rows,
        np.column_stack([steps[MOMENT_COLUMNS], pd.get_dummies(steps["process_key"])]).astype(np.float32),
    )


def _run_network(family: str, feature_set: str, steps: pd.DataFrame, split: Split, seconds: float) -> np.ndarray:
    import torch

    from dbml.learning.families.descent import SequenceExamples, fit_network, predict
    from dbml.learning.families.networks import Design

    # Loaded on first use, which would otherwise come out of the first budget.
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])
    everything = as_sequences(steps, feature_set)
    remaining = steps["remaining"].to_numpy()
    middle = np.median(remaining[split.fitting])
    spread = max(np.abs(remaining[split.fitting] - middle).mean(), 1)
    targets = ((remaining - middle) / spread).astype(np.float32)
    fitting, validation = (
        SequenceExamples(everything.of_moments(part), targets[part], np.ones(len(part), np.float32))
        for part in (split.fitting, split.validation)
    )

    def loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        distance = (outputs - wanted)[:, 0].abs()
        if family != "transformer":
            return distance
        # Log-cosh, in units small enough that it aims at the median, as MAE rewards.
        return distance + (torch.nn.functional.softplus(-20 * distance) - math.log(2)) / 10

    tried = []
    for width, layers, rate in NETWORKS[family]:
        design = Design(family, width, layers, rate, has_batch_norm=family == "lstm")
        started, allowed = time.process_time(), seconds / len(NETWORKS[family])

        def budget(_: int, started: float = started, allowed: float = allowed) -> float:
            return (time.process_time() - started) / allowed

        network = fit_network(design, fitting, validation, loss, budget, outputs=1, seed=0)
        tried.append((_error(predict(network, validation.sequences)[:, 0], validation.targets), network))
    _, best = min(tried, key=lambda trial: trial[0])
    return middle + spread * predict(best, everything.of_moments(split.asked))[:, 0]


def _error(predicted: np.ndarray, actual: np.ndarray) -> float:
    return float(np.abs(predicted - actual).mean())
