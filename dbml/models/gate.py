"""What the gate weighs for remaining time: the mean absolute error on recent cases."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from dbml.learning.gate import Contest, Gate, Judgement
from dbml.models.replay import Errors
from dbml.models.units import unit_for

LEAST_FAIR_CASES = 10
CLEAR_LOSS_SHARE = 0.05


@dataclass(frozen=True)
class Incumbent:
    """The model in use, on those recent cases that it was not fitted to. `errors` is None if it cannot run.

    It is stale if every recent case finished after its training.
    """

    key: int
    errors: pd.DataFrame | None
    is_stale: bool = False
    reads_hindsight: bool = False


def judge(validation: Errors, errors: pd.DataFrame, incumbent: Incumbent | None) -> Judgement:
    """`validation` sums up `errors`, the new model's on recent cases, which `replay.case_errors` gives."""
    plain = min(validation.statistics_mae_seconds, validation.baseline_mae_seconds)
    baseline = Contest("plain statistics", validation.mae_seconds, plain, validation.case_count)
    is_stale = incumbent is not None and incumbent.is_stale
    # Without a draw, one lucky fit would hold off every later one, however old its knowledge grew.
    gate = Gate(_figures, lambda contest: is_stale and contest.is_close and contest.is_within_chance)
    alone = gate.judge(baseline, None)
    if incumbent is None:
        return alone
    rival, theirs = f"model {incumbent.key}", incumbent.errors
    if incumbent.reads_hindsight:
        use: Literal["new", "none"] = "new" if baseline.is_won else "none"
        return Judgement(use, f"Model {incumbent.key} reads hindsight, so its figures do not hold. {alone.reason}")
    if theirs is None:
        return Judgement(alone.use, f"Model {incumbent.key} cannot run. {alone.reason}")
    ours = errors.loc[theirs.index]
    if not baseline.is_won and _is_worst(theirs, ours):
        return Judgement("none", f"{alone.reason} Model {incumbent.key} now does worse than either.")
    if len(theirs) < min(LEAST_FAIR_CASES, len(errors) / 2):
        objection = (
            f"It cannot be compared fairly with {rival}, which was trained on later history and so was fitted to "
            f"{len(errors) - len(theirs):,} of these {len(errors):,} recent cases."
        )
        return gate.judge(baseline, None, objection)
    return gate.judge(
        baseline, Contest.of(rival, ours["error_seconds"], theirs["error_seconds"], ours["prediction_count"].sum())
    )


def _is_worst(theirs: pd.DataFrame, ours: pd.DataFrame) -> bool:
    others = max(_mean_error(ours), _mean_error(ours, "statistics_error_seconds")) if len(ours) else 0
    return len(theirs) >= LEAST_FAIR_CASES and _mean_error(theirs) > (1 + CLEAR_LOSS_SHARE) * others


def _mean_error(errors: pd.DataFrame, column: str = "error_seconds") -> float:
    return float(errors[column].sum() / errors["prediction_count"].sum())


def _figures(contest: Contest) -> str:
    unit = unit_for(contest.rival_loss)
    ours, theirs = (f"{loss / unit.seconds:.2f} {unit.name}" for loss in (contest.loss, contest.rival_loss))
    return f"on {contest.count:,} recent cases, it is off by {ours} on average, and {contest.rival} by {theirs}"
