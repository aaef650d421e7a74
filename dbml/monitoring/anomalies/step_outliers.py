"""The tick's stage that flags a step whose duration, end time and weekday are odd for its activity."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import Row

from dbml.database.connection import Database
from dbml.monitoring.anomalies.outlier_factor import NEIGHBOURS, Floats, outlier_factor
from dbml.times import DAY_MS, HOUR_MS, MINUTE_MS

WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from the epoch
LEAST_FACTOR = 3.0

# A high factor says only that the past was more regular than this. One of these must make it matter.
LEAST_RATIO = 2.0
LEAST_GAP_MS = 30_000
LEAST_SHIFT_MS = 3 * HOUR_MS
LEAST_WEEKS = 4


@dataclass(frozen=True)
class Steps:
    """Past steps of one activity, and last the new one. Times are by the database's wall clock."""

    net_ms: Floats
    ended_ms: Floats
    weekday: Floats  # on which the step's run began, counted from a Thursday


@dataclass(frozen=True)
class Outlier:
    case_key: int
    activity_key: int
    score: float
    oddity: str
    detail: str


def flag_step_outliers(database: Database, now_ms: int) -> int:
    """Score the steps that the tick queued, flag the oddest one of each case, and return how many were flagged."""
    with database.reading() as session:
        rows = session.rows("anomalies/step_outliers#read")
    # A late run makes every one of its steps late, and one flag says it.
    oddest = {outlier.case_key: outlier for outlier in sorted(_outliers(rows), key=lambda outlier: outlier.score)}
    if oddest:
        with database.writing() as session:
            session.run_each("anomalies/step_outliers#flag", [asdict(o) | {"now_ms": now_ms} for o in oddest.values()])
    return len(oddest)


def _outliers(rows: Sequence[Row[Any]]) -> Iterator[Outlier]:
    for (case_key, activity_key), group in groupby(rows, key=lambda row: row[:2]):
        net_ms, ended_ms, day = np.array([row[3:] for row in group], dtype=float).T
        steps = Steps(net_ms, ended_ms, day % len(WEEKDAYS))
        if len(net_ms) - 1 > NEIGHBOURS and (oddity := _oddity(steps)):
            points = coordinates(steps)
            score = outlier_factor(points[:-1], points[-1])
            if score >= LEAST_FACTOR:
                yield Outlier(case_key, activity_key, score, *oddity)


def coordinates(steps: Steps) -> Floats:
    """Place the steps so that a distance of 1 is an ordinary difference on any axis. Clock and week are circles."""
    log_net = np.log(steps.net_ms + 1000)
    spread = max(1.48 * float(np.median(np.abs(log_net[:-1] - np.median(log_net[:-1])))), 0.1)
    clock, week = 2 * np.pi * steps.ended_ms / DAY_MS, 2 * np.pi * steps.weekday / len(WEEKDAYS)
    hours = 24 / (2 * np.pi)
    # On the circle alone, a Saturday that never runs would lie right beside a Friday that always does.
    is_new_weekday = ~np.isin(steps.weekday, steps.weekday[:-1])
    circles = [hours * np.cos(clock), hours * np.sin(clock), 0.5 * np.cos(week), 0.5 * np.sin(week)]
    return np.column_stack([log_net / spread, *circles, 10.0 * is_new_weekday])


def _oddity(steps: Steps) -> tuple[str, str] | None:
    """What a reader would find odd about the new step, if anything. One precedent does not make it normal."""
    past_ms, net_ms = steps.net_ms[:-1], steps.net_ms[-1]
    shortest, longest = np.sort(past_ms)[[1, -2]]
    is_longer = net_ms >= max(LEAST_RATIO * longest, longest + LEAST_GAP_MS)
    is_shorter = net_ms <= min(shortest / LEAST_RATIO, shortest - LEAST_GAP_MS)
    if is_longer or is_shorter:
        return "duration", "-"
    shifts = (steps.ended_ms[:-1] - steps.ended_ms[-1] + DAY_MS / 2) % DAY_MS - DAY_MS / 2
    if np.sort(np.abs(shifts))[1] >= LEAST_SHIFT_MS:
        times_of_day = np.exp(2j * np.pi * steps.ended_ms[:-1] / DAY_MS)
        usual_ms = steps.ended_ms[np.abs(np.subtract.outer(times_of_day, times_of_day)).sum(axis=1).argmin()]
        return "time", f"{_clock(steps.ended_ms[-1])}, usually about {_clock(usual_ms)}"
    if steps.weekday[-1] not in steps.weekday[:-1] and np.ptp(steps.ended_ms) >= LEAST_WEEKS * 7 * DAY_MS:
        return "weekday", WEEKDAYS[int(steps.weekday[-1])]
    return None


def _clock(ms: float) -> str:
    hour, minute = divmod(int(ms % DAY_MS) // MINUTE_MS, 60)
    return f"{hour:02}:{minute:02}"
