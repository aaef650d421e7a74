"""Decides whether a new model goes into use. A task supplies the losses, and its rule for a tie."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

# A gain smaller than this is rounding.
LEAST_GAIN = 1e-4
CLOSE_SHARE = 0.02
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Contest:
    """The mean losses of the new model and of a rival, on the same `count` cases, which neither was fitted to."""

    rival: str
    loss: float
    rival_loss: float
    count: int = 0
    standard_error: float = 0

    @classmethod
    def of(cls, rival: str, losses: ArrayLike, rival_losses: ArrayLike, total_weight: float) -> Contest:
        """The losses are sums, one for each case or other group of rows that is independent of the rest."""
        ours, theirs = (np.asarray(sums, np.float64) / total_weight for sums in (losses, rival_losses))
        spread = (ours - theirs).std() * np.sqrt(len(ours))
        return cls(rival, float(ours.sum()), float(theirs.sum()), len(ours), float(spread))

    @property
    def is_won(self) -> bool:
        return self.loss < (1 - LEAST_GAIN) * self.rival_loss

    @property
    def is_close(self) -> bool:
        return self.loss <= (1 + CLOSE_SHARE) * self.rival_loss

    @property
    def is_within_chance(self) -> bool:
        return self.loss - self.rival_loss <= STANDARD_ERRORS * self.standard_error


@dataclass(frozen=True)
class Judgement:
    """`use` is what answers from now on. With "none" that is no model: for remaining time, plain statistics."""

    use: Literal["new", "current", "none"]
    reason: str


@dataclass(frozen=True)
class Gate:
    """`figures` puts a contest in words. `is_draw` says which lost contests the new model takes, as it knows more."""

    figures: Callable[[Contest], str]
    is_draw: Callable[[Contest], bool]

    def judge(self, baseline: Contest | None, in_use: Contest | None, objection: str | None = None) -> Judgement:
        """It must beat the baseline, and beat or draw with the model in use. Any `objection` then still bars it."""
        if baseline and not baseline.is_won:
            return Judgement("current", f"It does not beat {baseline.rival}: {self.figures(baseline)}.")
        if objection:
            return Judgement("current", objection)
        if in_use and not in_use.is_won and not self.is_draw(in_use):
            return Judgement("current", f"It does not beat {in_use.rival}: {self.figures(in_use)}.")
        contests = [contest for contest in (baseline, in_use) if contest]
        beaten = " and ".join(contest.rival for contest in contests if contest.is_won)
        feats = [f"beats {beaten}"] if beaten else []
        feats += [f"draws with {contest.rival}" for contest in contests if not contest.is_won]
        return Judgement("new", f"It {' and '.join(feats)}: {self.figures(contests[-1])}.")
