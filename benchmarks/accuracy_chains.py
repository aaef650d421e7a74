"""The protocol for chain logs.

Train until the start of the case at 70%, and score that case and the later ones at every full minute. Only cases that
did not finish are left out. Errors are pooled over the moments, which are the same for every model.
"""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.accuracy_steps import cases_between, cases_by_start, loaded, predictions_for, timed_training
from benchmarks.step_medians import step_medians
from dbml.settings import Settings
from dbml.times import MILLISECOND, from_ms

LOGS = ("conservation_nightly", "brownfield_2020", "bitcoin_ci")
TEST_SHARES, VALIDATION_SHARES = (0.7, 1.0), (0.5, 0.7)
THESIS_FAMILIES = ("forest", "xgboost", "transformer")
MISS_RATE = 0.1
# The weekday interval gets the best of these lengths of history.
WEEKS_OF_HISTORY = (8, 16, 1000)


def run(name: str, file: Path, dialect: str, baseline_seconds: float, is_validation: bool) -> dict[str, object]:
    with loaded(file, dialect, Settings()) as database:
        cases = cases_by_start(database)
        scored = cases_between(cases, *(VALIDATION_SHARES if is_validation else TEST_SHARES))
        until = from_ms(int(scored["started_ms"].min()))
        training = timed_training(database, until=until)
        rows = predictions_for(database, scored[scored["state"] == "finished"], timedelta(minutes=1))
        actual = rows["actual_remaining_seconds"]
        baselines = {"last ten": _mean_minutes(rows["baseline_remaining_seconds"] - actual)}
        medians = step_medians(database, cases, rows).sub(actual, axis="index").apply(_mean_minutes)
        baselines["step medians"] = medians.min()
        if baseline_seconds:
            from benchmarks.thesis_models import thesis_errors  # here, as it needs torch

            moments = rows[["case_key", "at_ms"]].assign(actual_ms=1000 * actual)
            errors = thesis_errors(database, until, moments, THESIS_FAMILIES, baseline_seconds)
            baselines |= {model: seconds / 60 for model, seconds in errors.items()}

    mae = _mean_minutes(rows["remaining_seconds"] - actual)
    score, coverage = judge_interval(rows["remaining_low_seconds"], rows["remaining_high_seconds"], actual)
    weekday_score, weekday_coverage = min(
        judge_interval(*weekday_interval(rows, cases, weeks), actual) for weeks in WEEKS_OF_HISTORY
    )
    return {
        "log": name,
        "cases": rows["case_key"].nunique(),
        "moments": len(rows),
        "MAE": mae,
        "MAE, statistics alone": _mean_minutes(rows["statistics_remaining_seconds"] - actual),
        **{f"MAE, {model}": error for model, error in baselines.items()},
        "best step medians": medians.idxmin(),
        "MAE over the best baseline's": mae / min(baselines.values()),
        "coverage %": coverage,
        "coverage %, weekday t": weekday_coverage,
        "interval score": score,
        "interval score, weekday t": weekday_score,
        "interval score over weekday t's": score / weekday_score,
        **training,
    }


def judge_interval(low: pd.Series, high: pd.Series, actual: pd.Series) -> tuple[float, float]:
    """The interval score in minutes (the width, plus 2 / MISS_RATE times any miss), and the percentage held."""
    miss = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    return _mean_minutes(high - low + 2 / MISS_RATE * miss), 100 * float((miss == 0).mean())


def weekday_interval(rows: pd.DataFrame, cases: pd.DataFrame, weeks: int) -> tuple[pd.Series, pd.Series]:
    """The t prediction interval of the runs on the same weekday that had finished by the case's start, less its age.

    With under three of those, it takes the last ten runs.
    """
    finished = cases[cases["state"] == "finished"]
    ends = {}
    for case in rows.drop_duplicates("case_key").itertuples():
        age_ms = case.started_ms - finished["ended_ms"]
        known = finished[age_ms.between(0, timedelta(weeks=weeks) // MILLISECOND)]
        same_day = known[known["local_day"] % 7 == case.local_day % 7]
        latest = finished[age_ms >= 0].tail(10)
        seconds = (same_day if len(same_day) > 2 else latest)["net_ms"] / 1000
        margin = stats.t.ppf(1 - MISS_RATE / 2, len(seconds) - 1) * seconds.std() * np.sqrt(1 + 1 / len(seconds))
        ends[case.case_key] = (seconds.mean() - margin, seconds.mean() + margin)
    low, high = np.array([ends[key] for key in rows["case_key"]]).T
    return (low - rows["elapsed_seconds"]).clip(lower=0), (high - rows["elapsed_seconds"]).clip(lower=0)


def _mean_minutes(seconds: pd.Series) -> float:
    return float(seconds.abs().mean(skipna=False)) / 60
