"""Labelled moments: how they are sampled, and split by time.

A frame of them has subject_key, moment_ms, known_ms (when the outcome was certain), label, kind, and weight (how many
moments the row stands for).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dbml.cluster.executor import batch_size
from dbml.learning.runtime import Matrix, Numbers

MOST_ROWS = 60_000
# At four bytes a cell, this bounds training's memory however many moments and features there are.
MOST_CELLS = 20_000_000
# Features are read for this many moments at a time.
BATCH_MOMENTS = 20_000
LATER_SHARE = 0.25


@dataclass(frozen=True)
class Examples:
    """`matrix` has a row for each of `rows`, and a column for each of `names`. A gap is NaN."""

    rows: pd.DataFrame
    matrix: Matrix
    names: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labels(self) -> Numbers:
        return self.rows["label"].to_numpy(np.float64)

    @property
    def weights(self) -> Numbers:
        return self.rows["weight"].to_numpy(np.float64)

    def where(self, wanted: NDArray[np.bool_]) -> Examples:
        return Examples(self.rows[wanted], self.matrix[wanted], self.names)

    def only(self, names: Sequence[str]) -> Examples:
        return Examples(self.rows, self.matrix[:, [self.names.index(name) for name in names]], list(names))

    def thinned(self, most_rows: int) -> Examples:
        rows = sample(self.rows.reset_index(drop=True), most_rows)
        return Examples(rows, self.matrix[rows.index], self.names)

    def split(self) -> tuple[Examples, Examples]:
        """The last quarter of the moments, after those whose outcome was known when it began. The rest is the gap."""
        moments = self.rows["moment_ms"].to_numpy()
        if not len(moments):
            return self, self
        cut_ms = np.quantile(moments, 1 - LATER_SHARE, weights=self.weights, method="inverted_cdf")
        is_later = moments >= cut_ms
        return self.where(~is_later & (self.rows["known_ms"].to_numpy() <= cut_ms)), self.where(is_later)


def rows_for(feature_count: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(feature_count, 1))


def in_batches(moments: pd.DataFrame, feature_count: int) -> Iterator[pd.DataFrame]:
    """There is always at least one."""
    size = batch_size(len(moments), min(BATCH_MOMENTS, rows_for(feature_count)))
    return (moments.iloc[start : start + size] for start in range(0, max(len(moments), 1), size))


def sample(rows: pd.DataFrame, most_rows: int, seed: int = 0) -> pd.DataFrame:
    """Keep small strata whole, thin the others evenly over subjects and time, and raise their weights to match."""
    if len(rows) <= most_rows:
        return rows
    rng = np.random.default_rng(seed)
    order = np.lexsort((rows["moment_ms"].to_numpy(), rows["subject_key"].to_numpy()))
    is_positive = rows["label"].to_numpy()[order] == 1
    positives, negatives = order[is_positive], order[~is_positive]
    positive_room, negative_room = _share_out([len(positives), len(negatives)], most_rows)
    kinds = pd.factorize(rows["kind"].iloc[positives], use_na_sentinel=False)[0]
    strata = list(map(np.asarray, pd.Series(positives).groupby(kinds).agg(list)))
    rooms = _share_out([len(stratum) for stratum in strata], positive_room)

    factors = np.zeros(len(rows))
    for stratum, room in zip([*strata, negatives], [*rooms, negative_room], strict=True):
        # One row at random from each of equal stretches: a fixed stride could fall in step with a daily pattern.
        edges = np.linspace(0, len(stratum), room + 1).round().astype(np.int64)
        factors[stratum[rng.integers(edges[:-1], edges[1:])]] = len(stratum) / max(room, 1)
    is_kept = factors > 0
    return rows[is_kept].assign(weight=rows["weight"].to_numpy()[is_kept] * factors[is_kept])


def episodes(rows: pd.DataFrame) -> NDArray[np.int64]:
    """Numbers the stretches of one subject, one horizon long. Rows in one share their outcome, so count as one."""
    length_ms = max(int((rows["known_ms"] - rows["moment_ms"]).median()), 1)
    numbers = rows.groupby([rows["subject_key"], rows["moment_ms"] // length_ms, rows["label"]]).ngroup()
    return np.asarray(numbers, np.int64)


def _share_out(sizes: list[int], room: int) -> list[int]:
    """Equal shares, with what a small stratum cannot use going to the larger ones."""
    shares = [0] * len(sizes)
    for done, number in enumerate(np.argsort(sizes)):
        shares[number] = min(sizes[number], room // (len(sizes) - done))
        room -= shares[number]
    return shares
