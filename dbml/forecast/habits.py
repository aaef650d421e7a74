"""What recent history says of each process. It is fitted again only when one of the process's cases ends."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dbml.database.session import Session
from dbml.forecast.draws import (
    KNOTS,
    SAMPLE_COUNT,
    UNKNOWN,
    ZEROS,
    Floats,
    Samples,
    describe,
    from_log_knots,
    row_medians,
    sometimes,
)
from dbml.forecast.durations import Durations, fit_durations
from dbml.times import HOUR_MS

# Added before taking logarithms, since a lag may be zero.
LAG_SHIFT_SECONDS = 10
SHORTEST_RUN_MS, LONGEST_PAUSE_MS = 1000, 60_000
LAG_SPREAD, WAIT_SPREAD = 0.5, 1.0
LEAST_GRACE_SECONDS = 300
USUAL_LAG_POSITION = int(0.995 * SAMPLE_COUNT)
KEPT_WAITS, OWN_WAITS = 20, 10
# Until some process has been restarted, a restart is taken to come after about an hour.
ASSUMED_WAIT_SECONDS = 3600
# A process's rate of trouble starts as that of all processes, which counts as this many of its own runs.
ESTATE_RUNS = 40
RECENT_RUNS, LEVEL_RUNS = 60, 15
# Most stored habits are the same from tick to tick, so this many stay unpacked.
HABITS_KEPT = 2048


@dataclass(frozen=True)
class Habits:
    case_count: int = 0
    # Of those cases: with an error, with restart time, closed as failed, and failed without a later success.
    error_count: int = 0
    restart_count: int = 0
    failure_count: int = 0
    lost_count: int = 0
    # With more restart time than the pause that may follow an error in a run that carries on.
    waited_count: int = 0
    restart_seconds: list[float] = field(default_factory=list)
    durations: Durations | None = None
    # From being due, with every parent finished, to starting. The second counts from a file's arrival as well.
    lag_knots: list[float] | None = None
    lag_after_file_knots: list[float] | None = None
    # Its latest runs: the hour that each was due, and the logarithm of its length over that of the runs before it.
    recent_hours: list[int] = field(default_factory=list)
    recent_slowness: list[float] = field(default_factory=list)

    @cached_property
    def duration_factors(self) -> Samples:
        return from_log_knots(self.durations.knots) if self.durations else UNKNOWN

    @cached_property
    def lags(self) -> Samples:
        return _lags(self.lag_knots)

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @staticmethod
    @lru_cache(HABITS_KEPT)
    def from_bytes(content: bytes) -> Habits:
        values = json.loads(content)
        return Habits(**{**values, "durations": values["durations"] and Durations(**values["durations"])})


def fit_habits(session: Session, process_key: int, now_ms: int) -> Habits:
    rows = session.numbers("forecast/habits#cases", process_key=process_key, now_ms=now_ms)
    if not len(rows):
        return Habits()
    local_ms, net_ms, restart_ms, has_error, has_failed, is_lost = rows.T
    # A run of zero length did no work, unless that is how the process mostly logs itself.
    is_timed = net_ms > 0 if (net_ms > 0).sum() > (net_ms == 0).sum() else net_ms >= 0
    net_ms, is_restarted = np.maximum(net_ms, SHORTEST_RUN_MS), restart_ms > 0
    lags = session.rows("forecast/habits#lags", process_key=process_key, now_ms=now_ms)
    seconds, due_ms = net_ms[is_timed] / 1000, local_ms[is_timed].astype(np.int64)
    durations = fit_durations(seconds, due_ms) if is_timed.any() else None
    slowness = _slowness(seconds, due_ms, durations) if durations else []
    return Habits(
        case_count=len(rows),
        error_count=int((is_timed & (has_error > 0)).sum()),
        restart_count=int(is_restarted.sum()),
        failure_count=int(has_failed.sum() - is_lost[0]),
        # The latest may still be restarted.
        lost_count=int(is_lost[1:].sum()),
        waited_count=int((restart_ms > LONGEST_PAUSE_MS).sum()),
        restart_seconds=np.ceil(restart_ms[is_restarted][:KEPT_WAITS] / 1000).tolist(),
        durations=durations,
        lag_knots=_lag_knots([run.lag_ms for run in lags]),
        lag_after_file_knots=_lag_knots(
            [min(run.lag_ms, run.after_file_ms) for run in lags if run.after_file_ms is not None]
        ),
        recent_hours=(due_ms[: len(slowness)] // HOUR_MS).tolist(),
        recent_slowness=slowness,
    )


def _slowness(seconds: Floats, due_ms: NDArray[np.int64], durations: Durations) -> list[float]:
    usual = [durations.usual_seconds(ms) for ms in due_ms[: RECENT_RUNS + LEVEL_RUNS].tolist()]
    logs = np.log(seconds[: len(usual)] / usual)
    earlier = sliding_window_view(np.concatenate([logs[1:], np.full(LEVEL_RUNS, np.nan)]), LEVEL_RUNS)
    return list(map(float, (logs - row_medians(earlier))[: min(len(logs) - 1, RECENT_RUNS)].round(3)))


def _lag_knots(lags_ms: list[int]) -> list[float] | None:
    if not lags_ms:
        return None
    return describe(np.log(np.maximum(np.array(lags_ms, float) / 1000, 0) + LAG_SHIFT_SECONDS), LAG_SPREAD)


class Estate:
    """Trouble is rare, so what all processes have seen of it stands in for what one has not."""

    def __init__(self, habits: Mapping[int, Habits]) -> None:
        def total(name: str) -> int:
            return sum(getattr(own, name) for own in habits.values())

        self._habits = habits
        self._outlooks: dict[int, Outlook] = {}
        self.restart_rate = total("restart_count") / max(total("case_count"), 1)
        self.loss_rate = total("lost_count") / max(total("case_count"), 1)
        self.share_of_failures_lost = (total("lost_count") + 0.5) / (total("failure_count") + 2)
        self.share_of_errors_waiting = min((total("waited_count") + 0.8) / (total("error_count") + 1), 1)
        waits = [seconds for own in habits.values() for seconds in own.restart_seconds]
        self.waits = (
            _waits(waits) if waits else from_log_knots((np.log(ASSUMED_WAIT_SECONDS) + WAIT_SPREAD * KNOTS).tolist())
        )

    def outlook(self, process_key: int) -> Outlook:
        if process_key not in self._outlooks:
            self._outlooks[process_key] = Outlook(self._habits[process_key], self)
        return self._outlooks[process_key]


class Outlook:
    """One process's habits as distributions, in seconds."""

    def __init__(self, habits: Habits, estate: Estate) -> None:
        self.habits = habits
        runs = habits.case_count + ESTATE_RUNS
        self.restart_rate = (habits.restart_count + ESTATE_RUNS * estate.restart_rate) / runs
        self.loss_rate = (habits.lost_count + ESTATE_RUNS * estate.loss_rate) / runs
        # Some processes go on past an error, and never retry the step.
        waiting = habits.waited_count + estate.share_of_errors_waiting
        self.share_of_errors_waiting = min(waiting / (habits.error_count + 1), 1)
        self.waits = _waits(habits.restart_seconds) if len(habits.restart_seconds) >= OWN_WAITS else estate.waits

    @cached_property
    def restarts(self) -> Samples:
        """The restart time of a whole run, which is mostly none."""
        return sometimes(self.waits, self.restart_rate)

    def usual_seconds(self, local_ms: int) -> float:
        return self.habits.durations.usual_seconds(local_ms) if self.habits.durations else np.nan

    def lags_after(self, *, file: bool) -> Samples:
        return _lags(self.habits.lag_after_file_knots) if file else self.habits.lags


def grace_seconds(lags: Samples) -> float:
    """How long a run that is ready may take to start before it is overdue."""
    usual = float(lags[USUAL_LAG_POSITION])
    return usual + max(LEAST_GRACE_SECONDS, usual / 2)


def _lags(knots: list[float] | None) -> Samples:
    return np.maximum(from_log_knots(knots) - LAG_SHIFT_SECONDS, 0) if knots else ZEROS


def _waits(seconds: list[float]) -> Samples:
    return from_log_knots(describe(np.log(seconds), WAIT_SPREAD))
