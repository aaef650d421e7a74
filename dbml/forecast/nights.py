"""How slow each night is for all processes at once, so that one which is slow so far is expected to stay slow.

The logarithm of a run's length, over its usual one, is its night's slowness times its process's sensitivity, plus
noise of its own. Both terms have long tails: one slow run is then a freak, and several make a slow night.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dbml.forecast.draws import POSITIONS, SAMPLE_COUNT, Flags, Floats, Samples, shuffle
from dbml.forecast.habits import Habits
from dbml.times import HOUR_MS

NIGHT_COUNT = 60
# The logarithms that a night's slowness may take, closest together around zero.
SLOWNESS = 0.002 * np.sinh(np.linspace(-7.3, 7.3, 401))
LEAST_NIGHT_SPREAD, LEAST_OWN_SPREAD, UNKNOWN_OWN_SPREAD = 0.005, 0.03, 0.25
# How far sensitivities differ from 1 before history shows any.
SENSITIVITY_SPREAD = 0.5
LEAST_OWN_SHARE = 0.1


class RunSoFar(NamedTuple):
    """An open run: when it was due, the logarithm of its expected length over the usual, and the share that is done."""

    process_key: int
    local_ms: int
    slowness: float
    share_done: float


class Nights:
    def __init__(self, habits: Mapping[int, Habits], open_runs: Iterable[RunSoFar]) -> None:
        self._rows = {key: row for row, key in enumerate(habits)}
        self._open_runs = list(open_runs)
        self._samples: dict[int, Samples] = {}
        rows = np.repeat(np.arange(len(habits)), [len(own.recent_hours) for own in habits.values()])
        hours = np.array([hour for own in habits.values() for hour in own.recent_hours], np.int64)
        slowness = np.array([value for own in habits.values() for value in own.recent_slowness])
        self._first_hour = _quietest_hour(rows, hours)
        nights = (hours - self._first_hour) // 24
        self._last_night = int(nights.max(initial=0))
        # A row per process and a column per night, the latest first.
        counts, sums = np.zeros((2, len(habits), NIGHT_COUNT + 1))
        cells = rows, np.minimum(self._last_night - nights, NIGHT_COUNT)
        np.add.at(counts, cells, 1)
        np.add.at(sums, cells, slowness)
        self._has_run, self._slowness = counts[:, :-1] > 0, (sums / np.maximum(counts, 1))[:, :-1]
        self._learn(self._slowness[:, 1:].clip(-1, 1), self._has_run[:, 1:])

    def _learn(self, slowness: Floats, has_run: Flags) -> None:
        """From all nights but the latest, which may be the one to judge."""
        has_company = has_run & (has_run.sum(axis=0) > 1)
        others = (slowness.sum(axis=0) - slowness) / np.maximum(has_run.sum(axis=0) - 1, 1) * has_company
        products = slowness * others
        by_night = (products.sum(axis=0) / np.maximum(has_company.sum(axis=0), 1))[has_company.any(axis=0)]
        # Less its standard error, so that chance makes no shared nights.
        shared = by_night.mean() - by_night.std() / np.sqrt(len(by_night)) if len(by_night) > 4 else 0
        shared = max(shared, LEAST_NIGHT_SPREAD**2)
        counts = np.maximum(has_company.sum(axis=1), 1)
        variances = ((slowness**2).sum(axis=1) + (UNKNOWN_OWN_SPREAD / counts) ** 2) / np.maximum(
            has_run.sum(axis=1), 1
        )
        doubt = variances * np.maximum((others**2).sum(axis=1) / counts, LEAST_OWN_SPREAD**2) / (counts * shared**2)
        trust = SENSITIVITY_SPREAD**2 / (SENSITIVITY_SPREAD**2 + doubt) * has_company.any(axis=1)
        self._sensitivities = (1 + trust * (products.sum(axis=1) / counts / shared - 1)).clip(0, 3)
        own_shares = np.maximum(1 - self._sensitivities**2 * shared / variances, LEAST_OWN_SHARE)
        self._own_powers = np.sqrt(own_shares)
        self._own_spreads = np.maximum(np.sqrt(own_shares * variances), LEAST_OWN_SPREAD)
        # Student's t with three degrees of freedom, and this variance.
        self._prior = np.log(np.gradient(SLOWNESS)) - 2 * np.log1p(SLOWNESS**2 / shared)

    def night_of(self, local_ms: int) -> int:
        return (local_ms // HOUR_MS - self._first_hour) // 24

    def factors(self, process_key: int, local_ms: int, own_factors: Samples) -> Samples:
        """A run's length over its usual one. `own_factors` are drawn from its process's history, nights and all."""
        night, row = self.night_of(local_ms), self._rows[process_key]
        if night not in self._samples:
            self._samples[night] = self._sample(night)
        shared = float(self._sensitivities[row]) * self._samples[night]
        return np.asarray(np.exp(float(self._own_powers[row]) * np.log(own_factors) + shared))

    def _sample(self, night: int) -> Samples:
        slowness, weights = np.zeros((2, len(self._rows)))
        for run in self._open_runs:
            if self.night_of(run.local_ms) == night:
                row = self._rows[run.process_key]
                slowness[row], weights[row] = run.slowness, run.share_done
        if 0 <= (column := self._last_night - night) < NIGHT_COUNT:
            has_run = self._has_run[:, column]
            slowness[has_run], weights[has_run] = self._slowness[has_run, column], 1
        seen = np.flatnonzero(weights)
        errors = (slowness[seen, None] - self._sensitivities[seen, None] * SLOWNESS) / self._own_spreads[seen, None]
        # Student's t with two degrees of freedom. Its tails are longer than the night's, so a lone run gets the blame.
        belief = self._prior - 1.5 * (weights[seen, None] * np.log1p(errors**2 / 2)).sum(axis=0)
        chances = np.exp(belief - belief.max())
        table = np.interp((POSITIONS + 0.5) / SAMPLE_COUNT, (chances.cumsum() - chances / 2) / chances.sum(), SLOWNESS)
        return np.asarray(table[shuffle(night)], np.float32)


def _quietest_hour(rows: NDArray[np.int64], hours: NDArray[np.int64]) -> int:
    """Nights are cut at the hour of the day that is furthest from the runs. Each process counts the same."""
    weights = 1 / np.bincount(rows)[rows]
    centre = (weights * np.exp(2j * np.pi * (hours % 24) / 24)).sum()
    return round(float(np.angle(centre)) * 12 / np.pi + 12) % 24
