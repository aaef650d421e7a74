"""The precision-recall curve of a model on its validation data, and the choice of a threshold from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning.runtime import Numbers
from dbml.risk.model import require_model
from dbml.risk.sampling import episodes

# Even steps in the log odds, so that the curve is as fine near 0.001 and 0.999 as near a half.
THRESHOLDS = 1 / (1 + np.exp(-np.arange(-12, 9.01, 0.05)))
# The normal quantile of a one-sided 90% bound.
Z = 1.282
LEAST_FLAGGED = 5


@dataclass(frozen=True)
class Threshold:
    """`threshold` is None if the wanted precision is out of reach. Nothing is flagged then."""

    wanted_precision: float
    threshold: float | None
    expected_precision: float | None
    expected_recall: float | None
    message: str


def precision_curve(rows: pd.DataFrame, probabilities: Numbers) -> pd.DataFrame:
    """By rising threshold. Rows count by their weights, so the figures are those of all moments, not of the sample."""
    table = pd.DataFrame({"p": probabilities, "weight": rows["weight"].to_numpy(float), "episode": episodes(rows)})
    is_positive = rows["label"].to_numpy() == 1
    hit_weight, hit_count = _flagged(table[is_positive])
    false_weight, false_count = _flagged(table[~is_positive])
    is_useful = (hit_count > 0) & (hit_count + false_count >= LEAST_FLAGGED)
    with np.errstate(invalid="ignore", divide="ignore"):
        # The bound is found on episodes, which are near independent, and then scaled by what each stands for.
        least = _wilson_lower_bound(hit_count, hit_count + false_count)
        hit_size = hit_weight / hit_count
        unseen_size = table["weight"][~is_positive].mean()
        false_size = np.where(false_count > 0, false_weight / false_count, np.fmax(unseen_size, hit_size))
        curve = {
            "threshold": THRESHOLDS,
            "expected_precision": hit_weight / (hit_weight + false_weight),
            "least_precision": least * hit_size / (least * hit_size + (1 - least) * false_size),
            "expected_recall": hit_weight / table["weight"][is_positive].sum(),
        }
    return pd.DataFrame(curve)[is_useful].reset_index(drop=True)


def choose(curve: pd.DataFrame, precision: float) -> Threshold:
    """The most recall at which the precision is 90% sure: one that just reaches it here would miss it half the time."""
    require_precision(precision)
    sure, seen = curve[curve["least_precision"] >= precision], curve[curve["expected_precision"] >= precision]
    if seen.empty:
        best = np.floor(100 * curve["expected_precision"].max()) / 100
        advice = f" The most that it reached is {best:.0%}: try `dbml risk threshold --precision {best:g}`."
        message = f"A precision of {100 * precision:g}% is out of reach on the validation data, so nothing is flagged."
        return Threshold(precision, None, None, None, message + (advice if best > 0 else ""))
    points, column = (seen, "least_precision") if sure.empty else (sure, "expected_recall")
    # Of thresholds that do equally well, the middle one has most room on both sides.
    equals = points[points[column] >= points[column].max() - 1e-12]
    threshold, found, recall = equals.iloc[len(equals) // 2][["threshold", "expected_precision", "expected_recall"]]
    message = f"Flags from probability {threshold:.3g}: precision {found:.1%} and recall {recall:.1%} in validation."
    doubt = f" That is too little evidence to be sure of {100 * precision:g}%." if sure.empty else ""
    return Threshold(precision, float(threshold), float(found), float(recall), message + doubt)


def set_threshold(database: Database, task: str | None, precision: float | None = None) -> Threshold:
    """Choose again from the stored curve of the model in use. With no `precision`, only say what stands."""
    with database.reading() if precision is None else database.writing() as session:
        model = require_model(session, task)
        curve = session.frame("risk/thresholds#curve", model_key=model.key)
        choice = choose(curve, (model.wanted_precision or 0) if precision is None else precision)
        if precision is None:
            return choice
        if choice.threshold is None and model.threshold is not None:
            raise DbmlError(choice.message.replace("so nothing is flagged", "so the threshold stays as it was"))
        store_choice(session, model.key, choice)
    return choice


def store_choice(session: Session, key: int, choice: Threshold) -> None:
    session.run(
        "risk/thresholds#choose", model_key=key, wanted_precision=choice.wanted_precision, threshold=choice.threshold
    )


def require_precision(precision: float) -> None:
    if not 0 < precision <= 1:
        raise DbmlError(f"The precision must be above 0 and at most 1, not {precision:g}. For 90%, write 0.9.")


def _flagged(table: pd.DataFrame) -> tuple[Numbers, Numbers]:
    """For each threshold, the weight of the rows that reach it, and the number of their episodes."""
    edges = np.append(THRESHOLDS, np.inf)
    weights = np.histogram(table["p"], edges, weights=table["weight"])[0]
    counts = np.histogram(table.groupby("episode")["p"].max(), edges)[0]
    return np.cumsum(weights[::-1])[::-1], np.cumsum(counts[::-1])[::-1].astype(np.float64)


def _wilson_lower_bound(hits: Numbers, count: Numbers) -> Numbers:
    return (hits + Z**2 / 2 - Z * np.sqrt(hits * (count - hits) / count + Z**2 / 4)) / (count + Z**2)
