"""Finds the latest lasting change in a series of daily durations, given as logarithms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Days here are days with runs. Seven outlast a weekend or a month end, and give every weekday a run to start from.
LEAST_DAYS_AFTER = 7
LEAST_DAYS_BEFORE = 10
WINDOW_DAYS = 28
LEAST_SHIFT = np.log(1.4)
LEAST_SPREADS = 2.0
LEAST_AGREEMENT = 0.8
NORMAL_SPREAD = 1.4826  # standard deviations per median absolute deviation


@dataclass(frozen=True)
class Change:
    index: int  # of the first value at the new level
    old_level: float
    new_level: float


def weekday_effects(days: NDArray[np.int64], values: Floats) -> Floats:
    """How far each weekday, as a day number modulo 7, lies above the week around it. `days` is sorted."""
    totals = np.concatenate([[0], np.cumsum(values)])
    first, stop = np.searchsorted(days, days - 3), np.searchsorted(days, days + 3, side="right")
    deviations = values - (totals[stop] - totals[first]) / (stop - first)
    by_weekday = [deviations[days % 7 == weekday] for weekday in range(7)]
    return np.array([np.median(seen) if len(seen) >= 3 else 0.0 for seen in by_weekday])


def latest_change(values: Floats) -> Change | None:
    """The last clear step between two levels that the series has not since gone back on."""
    splits = np.arange(LEAST_DAYS_BEFORE, len(values) - LEAST_DAYS_AFTER + 1)
    totals = np.concatenate([[0], np.cumsum(values)])
    first, stop = np.maximum(splits - WINDOW_DAYS, 0), np.minimum(splits + WINDOW_DAYS, len(values))
    shifts = (totals[stop] - totals[splits]) / (stop - splits) - (totals[splits] - totals[first]) / (splits - first)
    # Means cost nothing, and rule out most days before any median is taken.
    for split in splits[np.abs(shifts) >= LEAST_SHIFT / 2][::-1]:
        if change := _change_at(values, int(split)):
            return change
    return None


def best_split(values: Floats, old_level: float, new_level: float) -> int:
    """How many of the values belong to the old level."""
    gains = np.abs(values - old_level) - np.abs(values - new_level)
    return int(np.argmin(np.concatenate([[0], np.cumsum(gains)])))


def _change_at(values: Floats, split: int) -> Change | None:
    before, after = values[max(split - WINDOW_DAYS, 0) : split], values[split : split + WINDOW_DAYS]
    old_level, new_level = float(np.median(before)), float(np.median(after))
    shift, middle = new_level - old_level, (old_level + new_level) / 2
    if abs(shift) < LEAST_SHIFT or best_split(np.concatenate([before, after]), old_level, new_level) != len(before):
        return None
    spread = NORMAL_SPREAD * np.median(np.abs(np.concatenate([before - old_level, after - new_level])))
    agreement = min(np.mean((middle - before) * shift > 0), np.mean((after - middle) * shift > 0))
    is_clear = abs(shift) >= LEAST_SPREADS * spread and agreement >= LEAST_AGREEMENT
    is_abrupt = abs(np.median(after[:LEAST_DAYS_AFTER]) - old_level) >= LEAST_SHIFT
    has_lasted = (np.median(values[split:]) - middle) * shift > 0
    if is_clear and is_abrupt and has_lasted:
        return Change(split, old_level, new_level)
    return None
