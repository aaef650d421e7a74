"""The input of a sequence model: each moment's features, and the rows of its case that came before it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Stored models depend on the next two values. To change one, raise registry.FORMAT and keep the old way for it.
WINDOW = 512
INPUT_NAMES = ("activities", "measures", "places", "features")

SCORING_ROWS = 4096

Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Sequences:
    """`activities` and `measures` have a row per log row. Moment i reads rows `firsts[i]` to `lasts[i]` of them."""

    activities: Indexes
    measures: NDArray[np.float32]
    firsts: Indexes
    lasts: Indexes
    features: NDArray[np.float32]

    def of_moments(self, chosen: NDArray[Any]) -> Sequences:
        return replace(self, firsts=self.firsts[chosen], lasts=self.lasts[chosen], features=self.features[chosen])

    def read_rows(self) -> NDArray[np.bool_]:
        """Which log rows any moment reads."""
        size = len(self.activities) + 1
        edges = np.bincount(self.firsts, minlength=size) - np.bincount(self.lasts + 1, minlength=size)
        return np.asarray(np.cumsum(edges)[:-1] > 0)

    def answers(self, run: Callable[[dict[str, NDArray[Any]]], NDArray[np.float32]]) -> NDArray[np.float32]:
        """Put every batch through `run`, and return a row for each moment, in their order."""
        moments, rows = zip(*((moments, run(inputs)) for moments, inputs in self.batches(SCORING_ROWS)), strict=True)
        return np.asarray(np.concatenate(rows)[np.argsort(np.concatenate(moments))])

    def batches(
        self, row_count: int, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[Indexes, dict[str, NDArray[Any]]]]:
        """Moments' numbers and their input, about `row_count` log rows at a time. Moments of a case share one pass."""
        by_window = np.lexsort((self.lasts, self.firsts))
        firsts, begins = np.unique(self.firsts[by_window], return_index=True)
        ends = np.append(begins[1:], len(by_window))[: len(begins)]
        lengths = self.lasts[by_window[ends - 1]] - firsts + 1
        # Windows of like length go together, which saves padding. Training jitters them, to vary the company.
        order = np.argsort(lengths * (rng.uniform(0.8, 1.25, len(lengths)) if rng else 1), kind="stable")
        # A doubling of length also starts a batch, or one long window would pad hundreds of short ones.
        labels = np.cumsum(lengths[order]) // row_count + (0 if rng else np.log2(lengths[order]).astype(np.int64))
        groups = np.split(order, np.flatnonzero(np.diff(labels)) + 1)
        for number in rng.permutation(len(groups)) if rng else range(len(groups)):
            group = groups[number]
            if not len(group):
                continue
            length = lengths[group].max()
            # A short window is padded with its last row, which a causal model cannot see from any of its moments.
            rows = firsts[group, None] + np.minimum(np.arange(length), lengths[group, None] - 1)
            moments = np.concatenate([by_window[begins[window] : ends[window]] for window in group])
            line = np.repeat(np.arange(len(group)), (ends - begins)[group])
            places = line * length + self.lasts[moments] - self.firsts[moments]
            inputs = (self.activities[rows], self.measures[rows], places, self.features[moments])
            yield moments, dict(zip(INPUT_NAMES, inputs, strict=True))
