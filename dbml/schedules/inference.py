"""Reads a regular calendar off a process's recent starts."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import numpy as np

from dbml.schedules.calendars import parse_calendar, workdays_of_month
from dbml.schedules.planning import early_allowance_ms
from dbml.times import DAY_MS, HOUR_MS, MINUTE_MS, from_ms

FEWEST_STARTS = 5
PERIOD_MINUTES = (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440)
MONTHLY_GAP_MS = 25 * DAY_MS
# Both the share of runs that have a case, and the share of cases that have a run to themselves.
LEAST_SHARE = 0.8
# A calendar whose latest runs all stayed empty has lapsed.
LAPSED_AFTER_RUNS = 3


def infer_calendar(
    starts: Sequence[int], now_ms: int, zone: ZoneInfo, holidays: Collection[date]
) -> tuple[str, ZoneInfo] | None:
    """The calendar and zone that fit these starts best, if any fits. Servers often keep UTC, so that is tried too."""
    if len(starts) < FEWEST_STARTS:
        return None
    candidates = [
        (calendar, tried)
        for tried in dict.fromkeys([zone, ZoneInfo("UTC")])
        for calendar in dict.fromkeys(_candidates(starts, tried, holidays))
    ]
    scores = [fit(calendar, starts, now_ms, tried, holidays) for calendar, tried in candidates]
    return candidates[int(np.argmax(scores))] if max(scores) else None


def fit(calendar: str, starts: Sequence[int], now_ms: int, zone: ZoneInfo, holidays: Collection[date]) -> float:
    """Up to 1 for a calendar that explains the starts, and 0 for one that does not."""
    if len(starts) < FEWEST_STARTS:
        return 0
    gap_ms = int(np.median(np.diff(starts)))
    early_ms = early_allowance_ms(gap_ms, is_inferred=True)
    coming = parse_calendar(calendar).starts_after(starts[0] - min(gap_ms // 2, DAY_MS), zone, holidays)
    # Far more runs than starts cannot fit, so the rest need not be laid out.
    numbered = takewhile(lambda run: run[1] <= now_ms + early_ms and run[0] < 2 * len(starts), enumerate(coming))
    runs = np.array([start for _, start in numbered])
    if not len(runs):
        return 0
    owners = np.maximum(np.searchsorted(runs - early_ms, starts, side="right") - 1, 0)
    filled, due_count = len(set(owners)), max(int((runs <= now_ms - early_ms).sum()), int(owners[-1]) + 1)
    delays = np.abs(np.asarray(starts) - runs[owners])
    if (
        min(filled / due_count, filled / len(starts)) < LEAST_SHARE
        or due_count - 1 - owners[-1] >= LAPSED_AFTER_RUNS
        or np.median(delays) > min(gap_ms / 5, 3 * HOUR_MS)
    ):
        return 0
    return float(filled**2 / due_count / len(starts) * (1 - np.minimum(delays / gap_ms, 1).mean()))


def _candidates(starts: Sequence[int], zone: ZoneInfo, holidays: Collection[date]) -> Iterator[str]:
    gap_ms = float(np.median(np.diff(starts)))
    period = min(PERIOD_MINUTES, key=lambda minutes: abs(minutes * MINUTE_MS - gap_ms))
    moments = [from_ms(start).astimezone(zone) for start in starts]
    phase, delays = _phase(np.array([m.hour * 60 + m.minute + m.second / 60 for m in moments]), period)
    # A start just after midnight may belong to the day before.
    due = [
        from_ms(int(start - (delay - 0.5) * MINUTE_MS)).astimezone(zone)
        for start, delay in zip(starts, delays, strict=True)
    ]
    hour, minute = divmod(phase, 60)
    if gap_ms > MONTHLY_GAP_MS:
        yield from _monthly(due, hour, minute, holidays)
        return
    minutes = f"{minute}" if period >= 60 else f"{minute}-59/{period}"
    hours = "*" if period <= 60 else ",".join(map(str, range(hour, 24, period // 60)))
    weekdays = _commonest([moment.isoweekday() % 7 for moment in due])
    yield f"{minutes} {hours} * * *"
    if starts[-1] - starts[0] > 7 * DAY_MS:
        yield f"{minutes} {hours} * * {weekdays}"
    if period <= 60 and starts[-1] - starts[0] > 2 * DAY_MS:
        yield f"{minutes} {_commonest([moment.hour for moment in due])} * * *"


def _phase(minutes: np.ndarray, period: int) -> tuple[int, np.ndarray]:
    """The minute of the period at which the early starts lie, and how far each start is from it."""
    centre = np.angle(np.exp(2j * np.pi * minutes / period).mean()) * period / (2 * np.pi)
    offsets = (minutes - centre + period / 2) % period - period / 2
    earliest = np.floor(centre + np.quantile(offsets, 0.1, method="lower") + 1e-6)
    return int(earliest % period), centre + offsets - earliest


def _monthly(due: Sequence[datetime], hour: int, minute: int, holidays: Collection[date]) -> Iterator[str]:
    days = [moment.date() for moment in due]
    yield f"{minute} {hour} {Counter(day.day for day in days).most_common(1)[0][0]} * *"
    yield f"{minute} {hour} l * *"
    yield f"workday -1 {hour:02}:{minute:02}"
    numbers = Counter(sum(workday <= day for workday in workdays_of_month(day, holidays)) or 1 for day in days)
    yield f"workday {numbers.most_common(1)[0][0]} {hour:02}:{minute:02}"


def _commonest(values: Sequence[int]) -> str:
    counts = Counter(values)
    return ",".join(str(value) for value in sorted(counts) if 2 * counts[value] >= max(counts.values()))
