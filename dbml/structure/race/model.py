"""What a fitted race consists of."""

from dataclasses import dataclass

import numpy as np

from dbml.structure.log import Flags, Floats, Integers, VariantLog
from dbml.structure.race.places import Place

UNBOUNDED = 2**24


@dataclass(frozen=True)
class RaceCondition:
    """Holds when one figure of the case so far is from `least` to `most`, and token `unless`, if any, has not run.

    Figure t, for a token t, is how often it has run. The two figures after those are the last token and the one before.
    """

    figure: int
    least: int
    most: int = UNBOUNDED
    unless: int = 0


class Figures:
    """What conditions read, in each state of a log."""

    def __init__(self, log: VariantLog) -> None:
        self.log = log
        self._known: dict[int, Integers] = {}

    def holds(self, condition: RaceCondition, rows: Integers) -> Flags:
        values = self.values(condition.figure)[rows]
        is_within = (values >= condition.least) & (values <= condition.most)
        return is_within & (self.values(condition.unless)[rows] == 0) if condition.unless else is_within

    def values(self, figure: int) -> Integers:
        if figure not in self._known:
            states, size = self.log.states, self.log.token_count
            if figure >= size:
                self._known[figure] = np.roll(states.last, figure - size) * (states.length > 0)
            else:
                so_far = np.cumsum(states.last == figure)
                self._known[figure] = so_far - so_far[np.arange(len(so_far)) - states.length]
        return self._known[figure]


@dataclass(frozen=True)
class RaceRule:
    """Applies to `token` while the condition holds. To break a firm ban is unexpected."""

    token: int
    condition: RaceCondition
    is_firm: bool = False


@dataclass(frozen=True)
class Race:
    """A token is enabled if its places are open and no ban holds. The enabled share the probability by their rates.

    `weights` has the logarithm of each token's rate, and then what each of `effects` adds to it.
    """

    token_count: int
    places: list[Place]
    bans: list[RaceRule]
    effects: list[RaceRule]
    weights: Floats
