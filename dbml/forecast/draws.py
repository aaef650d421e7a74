"""Distributions as tables of equally likely values, and repeatable draws from them.

A draw is a shuffle of the whole table, chosen by the run that it is for. So the same facts always give the same
forecast, and a probability moves between ticks only because something happened.
"""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

SAMPLE_COUNT = 1000
MIDDLE = SAMPLE_COUNT // 2
SHUFFLE_COUNT = 64
POSITIONS = np.arange(SAMPLE_COUNT)
NORMAL = np.array([NormalDist().inv_cdf(p) for p in (POSITIONS + 0.5) / SAMPLE_COUNT])
# A distribution is stored as its values at these normal scores.
KNOTS = np.linspace(-3.5, 3.5, 15)
# With this many values, their own shape and a bell curve count the same.
SHAPE_WEIGHT = 25
# Values are logarithms, so a tail ends at twenty times the most that was seen.
LONGEST_TAIL = 3
NORMAL_MEDIAN_DEVIATION = 0.6745
# Once a wait has outlasted all but these, history says no more about it.
FEWEST_LONGER = 10
ZEROS = np.zeros(SAMPLE_COUNT, np.float32)
UNKNOWN = np.full(SAMPLE_COUNT, np.nan, np.float32)


def shuffle(*seed: int) -> NDArray[np.intp]:
    """A permutation of the sample positions. Python hashes tuples of integers alike in every process."""
    number, shift = divmod(hash(seed) % (SHUFFLE_COUNT * SAMPLE_COUNT), SAMPLE_COUNT)
    order: NDArray[np.intp] = _shuffles()[number, shift : shift + SAMPLE_COUNT]
    return order


@cache
def _shuffles() -> NDArray[np.intp]:
    return np.tile(np.random.default_rng(0).permuted(np.tile(POSITIONS, (SHUFFLE_COUNT, 1)), axis=1), 2)


def normal_scores(shares: Floats) -> Floats:
    return np.asarray(np.interp(shares * SAMPLE_COUNT - 0.5, POSITIONS, NORMAL))


def describe(values: Floats, prior_spread: float) -> list[float]:
    """The knots of the next value's distribution. Few values give wide tails; many speak for themselves."""
    count, ordered, centre = len(values), np.sort(values), np.median(values)
    seen = min(np.median(np.abs(values - centre)) / NORMAL_MEDIAN_DEVIATION * 1.5, values.std())
    spread = np.sqrt((count * seen**2 + prior_spread**2 / count) / max(count - 1, 1))
    student = KNOTS + (KNOTS**3 + KNOTS) / (4 * max(count - 1, 4))
    scores = normal_scores(np.arange(1, count + 1) / (count + 1))
    observed = np.interp(KNOTS, scores, ordered) + spread * (KNOTS - np.clip(KNOTS, scores[0], scores[-1]))
    weight = count / (count + SHAPE_WEIGHT)
    knots = weight * observed + (1 - weight) * (centre + spread * student)
    return list(map(float, knots.clip(ordered[0] - LONGEST_TAIL, ordered[-1] + LONGEST_TAIL).round(4)))


def from_log_knots(knots: Sequence[float]) -> Samples:
    return np.asarray(np.exp(np.interp(NORMAL, KNOTS, knots)), np.float32)


def shown_positions(level: float) -> list[int]:
    """Where the median and the two ends of the central interval stand among ordered samples."""
    low = min(round(SAMPLE_COUNT * (1 - level) / 2), MIDDLE - 2)
    return [MIDDLE, low, SAMPLE_COUNT - 1 - low]


def from_interval(low: float, middle: float, high: float, level: float) -> Samples:
    """A distribution with this median and this central interval, and tails that are longer above than below."""
    at_middle, at_low, at_high = NORMAL[shown_positions(level)]
    reach = (NORMAL - at_middle) / np.where(at_middle > NORMAL, at_middle - at_low, at_high - at_middle)
    below = np.maximum(middle + (middle - low) * reach, 0)
    # Linear at first, since a log-normal through a wide interval would run to absurd lengths.
    above = middle + (high - middle) * reach * np.maximum(reach, 1)
    return np.asarray(np.where(reach < 0, below, above), np.float32)


def time_left(table: Samples, waited: float) -> Samples:
    """What remains of a wait that has lasted this long."""
    if waited <= 0:
        return table - np.float32(waited)
    first = int(table.searchsorted(waited, side="right"))
    if SAMPLE_COUNT - first < FEWEST_LONGER:
        return np.asarray(max(waited, 60) * np.exp(NORMAL), np.float32)
    return table[first + POSITIONS * (SAMPLE_COUNT - first) // SAMPLE_COUNT] - np.float32(waited)


def sometimes(table: Samples, share: float) -> Samples:
    """A distribution that is this one with the given chance, and otherwise zero."""
    count, result = round(share * SAMPLE_COUNT), ZEROS.copy()
    if count:
        result[-count:] = table[(2 * POSITIONS[:count] + 1) * SAMPLE_COUNT // (2 * count)]
    return result


def row_medians(values: Floats) -> Floats:
    """Over the values that are not NaN. NumPy's nanmedian is far slower on many short rows, and warns of empty ones."""
    ordered, counts, rows = np.sort(values), (~np.isnan(values)).sum(axis=1), np.arange(len(values))
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)
