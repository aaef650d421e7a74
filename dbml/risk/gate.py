"""What the gate weighs for risk: Brier scores on moments that neither model was fitted to."""

import numpy as np
import pandas as pd

from dbml.learning.gate import Contest, Gate, Judgement
from dbml.learning.runtime import Numbers
from dbml.risk.sampling import episodes
from dbml.risk.thresholds import choose, precision_curve

GATE = Gate(
    lambda contest: f"its Brier score is {contest.loss:.3g}, against {contest.rival_loss:.3g} for {contest.rival}",
    # The newer model has seen more, so the one in use stays only if it is clearly better.
    is_draw=lambda contest: contest.is_close or contest.is_within_chance,
)


def judge(
    rows: pd.DataFrame, new: Numbers, base_rate: float, in_use: Numbers | None = None, precision: float | None = None
) -> Judgement:
    """`rows` are labelled moments, and `new` and `in_use` the two models' probabilities for them."""
    labels, weights, numbers = rows["label"].to_numpy(), rows["weight"].to_numpy(), episodes(rows)

    def against(rival: str, probabilities: Numbers | float) -> Contest:
        ours, theirs = (np.bincount(numbers, weights * (answers - labels) ** 2) for answers in (new, probabilities))
        return Contest.of(rival, ours, theirs, weights.sum())

    baseline = against("the base rate", base_rate)
    if in_use is None:
        return GATE.judge(baseline, None)
    objection = None
    if precision and _reaches(rows, in_use, precision) and not _reaches(rows, new, precision):
        objection = f"It would flag nothing: only the model in use reaches a precision of {100 * precision:g}%."
    return GATE.judge(baseline, against("the model in use", in_use), objection)


def _reaches(rows: pd.DataFrame, probabilities: Numbers, precision: float) -> bool:
    return choose(precision_curve(rows, probabilities), precision).threshold is not None
