"""Calendars: the earliest starts of a process's runs."""

import heapq
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache, partial
from itertools import count, groupby, islice
from zoneinfo import ZoneInfo

from dbml.errors import DbmlError
from dbml.schedules.clock import CLOCK, read_clock
from dbml.schedules.cron import Starts, parse_cron
from dbml.times import EPOCH, MILLISECOND, from_ms, parse_duration, to_ms

MANUAL, NONE, FORGET = "manual", "none", "forget"
# Ends the calendar of a process that its parents start too. Its timed runs do not wait for them.
OR_TRIGGERED = "; triggered"
WORKDAY = re.compile(rf"workday (\*|-?\d{{1,2}}) ({CLOCK})")
EVERY = re.compile(r"every (\S+)(?: from (.+))?")
DATE = r"\d{4}-\d\d-\d\d"
SATURDAY = 5
MOST_WORKDAYS = 23
LOOK_AHEAD_MONTHS = 1200
EXAMPLES = "a cron expression such as 30 2 * * 1-5, workday 1 06:00, every 90m, 2024-03-04 05:30, or manual"

# Gives the starts after a time, in order.
Rule = Callable[[int, ZoneInfo, Collection[date]], Iterator[int]]


@dataclass(frozen=True)
class Calendar:
    rules: tuple[Rule, ...]

    def starts_after(self, after_ms: int, zone: ZoneInfo, holidays: Collection[date] = ()) -> Iterator[int]:
        merged = heapq.merge(*(rule(after_ms, zone, holidays) for rule in self.rules))
        return (start for start, _ in groupby(merged) if start > after_ms)


def tidy_calendar(text: str) -> str:
    """One spelling for what differs only in spaces, separators or the case of a keyword."""
    parts = [" ".join(part.split()) for part in re.split(rf"[;|\n]|,\s*(?={DATE})", text)]
    return "; ".join(part if re.search(DATE, part) else part.lower() for part in parts if part)


@lru_cache(maxsize=4096)
def parse_calendar(text: str) -> Calendar:
    text = tidy_calendar(text)
    rules = [] if text in {MANUAL, NONE, FORGET} else text.removesuffix(OR_TRIGGERED).split("; ")
    return Calendar(tuple(map(_parse_rule, rules)))


def is_also_triggered(calendar: str | None) -> bool:
    return calendar is not None and calendar.endswith(OR_TRIGGERED)


def workdays_of_month(day: date, holidays: Collection[date]) -> list[date]:
    days = (day.replace(day=1) + timedelta(days=offset) for offset in range(31))
    return [
        other for other in days if other.month == day.month and other.weekday() < SATURDAY and other not in holidays
    ]


def _parse_rule(text: str) -> Rule:
    if workday := WORKDAY.fullmatch(text):
        number = None if workday[1] == "*" else int(workday[1])
        if number is not None and not 0 < abs(number) <= MOST_WORKDAYS:
            raise DbmlError(f"No month has the working day in {text!r}. Count from 1, or back from -1.")
        return partial(_workdays, number, read_clock(workday[2]))
    if every := EVERY.fullmatch(text.lower()):
        period = parse_duration(every[1])
        if period < timedelta(minutes=1):
            raise DbmlError(f"The calendar {text!r} is too frequent to forecast. The limit is every 1m.")
        return partial(_periodic, period // MILLISECOND, _read_time(every[2]) if every[2] else EPOCH)
    if re.match(DATE, text):
        return partial(_once, _read_time(text))
    try:
        return partial(_cron, parse_cron(text))
    except ValueError as error:
        raise DbmlError(f"Cannot read the calendar {text[:80]!r}: {error}. Write {EXAMPLES}.") from None


def _read_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise DbmlError(
            f"Cannot read the time {text[:80]!r} in the calendar. Write it like 2024-03-04 05:30."
        ) from None
    if not 1970 <= moment.year < 2200:
        raise DbmlError(f"The time {text!r} in the calendar is out of range. Use a year from 1970 to 2199.")
    return moment


def _in_zone(moment: datetime, zone: ZoneInfo) -> int:
    return to_ms(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def _cron(starts: Starts, after_ms: int, zone: ZoneInfo, _: Collection[date]) -> Iterator[int]:
    return starts(after_ms, zone)


def _once(moment: datetime, _: int, zone: ZoneInfo, __: Collection[date]) -> Iterator[int]:
    yield _in_zone(moment, zone)


def _periodic(period_ms: int, first: datetime, after_ms: int, zone: ZoneInfo, _: Collection[date]) -> Iterator[int]:
    first_ms = _in_zone(first, zone)
    return count(first_ms + max(0, (after_ms - first_ms) // period_ms) * period_ms, period_ms)


def _workdays(number: int | None, at: time, after_ms: int, zone: ZoneInfo, holidays: Collection[date]) -> Iterator[int]:
    month = from_ms(after_ms).astimezone(zone).date().replace(day=1)
    for _ in range(LOOK_AHEAD_MONTHS):
        days = workdays_of_month(month, holidays)
        if number is not None:
            days = list(islice(days if number > 0 else reversed(days), abs(number) - 1, abs(number)))
        yield from (to_ms(datetime.combine(day, at, zone)) for day in days)
        month = (month + timedelta(days=31)).replace(day=1)
