"""The weeks that a check compares. Each holds every weekday once, so the mix of weekdays is never drift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from dbml.times import DAY_MS

WEEK_MS = 7 * DAY_MS
REFERENCE_WEEKS = 8
OUTSIDE = -1


@dataclass(frozen=True)
class Windows:
    """The window is the week up to and including `end_ms`, and the reference the weeks up to `reference_end_ms`."""

    end_ms: int
    reference_end_ms: int

    @property
    def start_ms(self) -> int:
        return self.end_ms - WEEK_MS

    @property
    def reference_start_ms(self) -> int:
        return self.reference_end_ms - REFERENCE_WEEKS * WEEK_MS

    def week_numbers(self, times_ms: ArrayLike) -> NDArray[np.int64]:
        """0 in the window, 1 in the reference's last week, 2 in the one before, and so on; or else OUTSIDE."""
        times = np.asarray(times_ms, np.int64)
        return np.select(
            [
                (times > self.start_ms) & (times <= self.end_ms),
                (times > self.reference_start_ms) & (times <= self.reference_end_ms),
            ],
            [0, (self.reference_end_ms - times) // WEEK_MS + 1],
            OUTSIDE,
        )

    def back_to_back(self) -> Windows:
        """The same window, against the weeks just before it."""
        return Windows(self.end_ms, self.start_ms)


def choose_windows(now_ms: int, latest_outcome_ms: int, trained_until_ms: int) -> Windows:
    """The latest week with outcomes, against the last weeks before it that the model learned from."""
    end_ms = now_ms - (now_ms - latest_outcome_ms) // DAY_MS * DAY_MS
    return Windows(end_ms, min(trained_until_ms, end_ms - WEEK_MS))


def sample_weeks(keys: ArrayLike, week_numbers: NDArray[np.int64], most_per_week: int) -> NDArray[np.bool_]:
    """Which rows to keep. A key always draws the same lot, so one check's sample is mostly that of the last."""
    lots = pd.Series(pd.util.hash_array(np.asarray(keys, np.int64)))
    ranks = lots.groupby(week_numbers).rank(method="first").to_numpy()
    return np.asarray((week_numbers != OUTSIDE) & (ranks <= most_per_week))
