"""Runs past moments through the tick's features and model, and measures the result. It writes work tables only."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pyarrow as pa

from dbml.cluster.executor import map_batches
from dbml.database.session import Session
from dbml.models.estimates import read_estimates, write_estimates
from dbml.models.features import compute_features, request_moments, use_encodings
from dbml.models.runtime import TimeModel, write_outputs

ALL_TIME = (-(2**62), 2**62)


@dataclass(frozen=True)
class Errors:
    """Over the predictions of cases that finished. The baseline is the mean of the last ten runs, less time spent."""

    case_count: int
    prediction_count: int
    mae_seconds: float
    statistics_mae_seconds: float
    baseline_mae_seconds: float
    coverage: float


def replay(
    session: Session,
    model: TimeModel | None,
    batches: Iterable[pa.Table],
    period_ms: tuple[int, int] = ALL_TIME,
    on_batch: Callable[[pd.DataFrame, pd.DataFrame], None] | None = None,
) -> dict[str, Errors]:
    """Fill dbml_work_replay_scores from at least one batch of moments, and return each process's errors.

    `on_batch` gets each batch's features, and its outcomes.
    """
    results = map_batches(session, partial(_estimate, model, period_ms, on_batch is not None), batches)
    for number, (estimates, details) in enumerate(results):
        if on_batch:
            on_batch(*details)
        write_estimates(session, [estimates])
        if number == 0:
            session.clear("dbml_work_replay")
        session.run("backtest/replay#add_batch")
    session.run("backtest/replay#calibrate", model_key=model.key if model else 0)
    return {process: Errors(*figures) for process, *figures in map(tuple, session.rows("backtest/replay#errors"))}


def _estimate(
    model: TimeModel | None, period_ms: tuple[int, int], with_details: bool, session: Session, moments: pa.Table
) -> tuple[pa.Table, list[pd.DataFrame]]:
    use_encodings(session, model.encodings if model else ())
    request_moments(session, moments)
    session.run("backtest/replay#trim", from_ms=period_ms[0], to_ms=period_ms[1])
    features = compute_features(session)
    write_outputs(session, model, features)
    session.fill("dbml_work_estimates")
    return read_estimates(session), [features, session.frame("backtest/report#outcomes")] if with_details else []


def case_errors(session: Session) -> pd.DataFrame:
    """The last replay's summed errors by case_key: prediction_count, error_seconds and statistics_error_seconds."""
    return session.frame("backtest/replay#case_errors").set_index("case_key")


def pooled(errors: Sequence[Errors]) -> Errors | None:
    """Every prediction counts the same, whatever its process."""
    count = sum(part.prediction_count for part in errors)
    if not count:
        return None

    def mean(field: str) -> float:
        return float(sum(getattr(part, field) * part.prediction_count for part in errors) / count)

    means = map(mean, ("mae_seconds", "statistics_mae_seconds", "baseline_mae_seconds", "coverage"))
    return Errors(sum(part.case_count for part in errors), count, *means)
