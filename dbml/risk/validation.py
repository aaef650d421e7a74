"""How a model's answers compare with what happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dbml.learning.runtime import Numbers
from dbml.risk.model import OTHER_KIND


@dataclass(frozen=True)
class RiskFigures:
    """Rows count by their weights. Precision is NaN if nothing is flagged."""

    moment_count: int
    positive_count: int
    brier: float
    average_precision: float
    precision: float
    recall: float
    kind_precision: float


def brier(rows: pd.DataFrame, probabilities: Numbers | float) -> float:
    return float(np.average((probabilities - rows["label"].to_numpy()) ** 2, weights=rows["weight"]))


def confusion(rows: pd.DataFrame, is_flagged: Numbers) -> Numbers:
    """What happened by row and what was flagged by column, no before yes."""
    cells = 2 * rows["label"].to_numpy(np.int64) + np.asarray(is_flagged, np.int64)
    return np.bincount(cells, rows["weight"].to_numpy(np.float64), 4).astype(np.float64).reshape(2, 2)


def kind_confusion(rows: pd.DataFrame, kinds: list[str], likeliest: NDArray[np.intp]) -> pd.DataFrame:
    """Among the positive rows, the true kind by row and the likeliest by column."""
    is_positive = rows["label"].to_numpy() == 1
    true = rows["kind"][is_positive].astype(object)
    names = list(dict.fromkeys([*kinds, *([] if true.isin(kinds).all() else [OTHER_KIND])]))
    table = np.zeros((len(names), len(names)))
    places = pd.Index(names).get_indexer(pd.Index(true.where(true.isin(kinds), OTHER_KIND)))
    np.add.at(table, (places, likeliest[is_positive]), rows["weight"].to_numpy()[is_positive])
    return pd.DataFrame(table, names, names)


def figures(rows: pd.DataFrame, probabilities: Numbers, is_flagged: Numbers, kind_table: pd.DataFrame) -> RiskFigures:
    (_, false), (missed, hit) = confusion(rows, is_flagged)
    weights = pd.DataFrame({"all": rows["weight"].to_numpy(), "hit": (rows["weight"] * rows["label"]).to_numpy()})
    steps = weights.groupby(-probabilities).sum()
    kinds = kind_table.to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        # Each kind's precision counts as often as that kind is the true one.
        kind_precisions = np.nan_to_num(np.diag(kinds) / kinds.sum(axis=0))
        return RiskFigures(
            round(rows["weight"].sum()),
            round(hit + missed),
            brier(rows, probabilities),
            float((steps["hit"] * steps["hit"].cumsum() / steps["all"].cumsum()).sum() / (hit + missed)),
            float(hit / (hit + false)),
            float(hit / (hit + missed)),
            float(kind_precisions @ kinds.sum(axis=1) / kinds.sum()),
        )
