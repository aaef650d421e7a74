"""Cron expressions, as Unix cron reads them and as Airflow does.

The two differ where both day fields are restricted and one starts with a star, on equal ranges such as 5-5, and when
the clocks change. Airflow's parser, croniter, also has forms that Unix cron lacks.
"""

import heapq
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import tee
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, CroniterError, croniter
from cronsim import CronSim, CronSimError

from dbml.times import EPOCH, from_ms, to_ms

AS_AIRFLOW = "airflow "
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
# A nickname, or plain numbers with no equal range, and with steps only in the minute and the hour.
READ_ALIKE = re.compile(r"@\w+|(?!.*\b0*(\d+)-0*\1\b)((\*(/\d+)?|[\d,-]+) ){2}((\*|[\d,-]+)( |$)){3}")
RANDOM = re.compile(r"\br\b")
LONGEST_CLOCK_CHANGE = timedelta(hours=3)

type Starts = Callable[[int, ZoneInfo], Iterator[int]]


def airflow_calendar(expression: str, timezone: str) -> str:
    """The calendar that means what a DAG's cron expression does. It is the bare expression where that surely does."""
    return expression if timezone == "UTC" and READ_ALIKE.fullmatch(expression) else AS_AIRFLOW + expression


def parse_cron(text: str) -> Starts:
    """`text` is in lower case. ValueError says what is wrong with it."""
    is_unix, expression = not text.startswith(AS_AIRFLOW), text.removeprefix(AS_AIRFLOW)
    expression = NICKNAMES.get(expression, expression)
    fields = expression.split()
    # Elsewhere a sixth field may be a year, or push the seconds to the front. To Airflow it is the second.
    if len(fields) != 5 and (is_unix or len(fields) != 6 or not fields[5].isdigit()):
        raise ValueError("cron has five fields here")
    if RANDOM.search(expression):
        raise ValueError("a random time cannot be forecast")
    cause = "it is no cron expression that ever comes due"
    if is_unix:
        try:
            next(CronSim(expression, EPOCH))
        except CronSimError as error:
            cause = str(error).lower()
        except StopIteration:
            raise ValueError("it matches no day") from None
        else:
            return partial(_unix_starts, expression)
    with suppress(CroniterError, StopIteration):
        next(_wall_times(croniter(expression, EPOCH, implement_cron_bug=is_unix)))
        return partial(_airflow_starts, expression, is_unix)
    raise ValueError(cause)


def _unix_starts(expression: str, after_ms: int, zone: ZoneInfo) -> Iterator[int]:
    return map(to_ms, CronSim(expression, from_ms(after_ms).astimezone(zone)))


def _airflow_starts(expression: str, joins_days_as_unix: bool, after_ms: int, zone: ZoneInfo) -> Iterator[int]:
    """It may begin before `after_ms`, since a change of the clocks moves a start."""
    begin = _wall_time(after_ms, zone) - LONGEST_CLOCK_CHANGE
    cron = croniter(expression, begin, implement_cron_bug=joins_days_as_unix)
    if cron.expanded[1] == ["*"]:
        # What runs in every hour runs in both passes of a repeated one, and not in a skipped one.
        yield from heapq.merge(*map(partial(_existing, zone), tee(_wall_times(cron)), (0, 1), strict=True))
        return
    for moment in _wall_times(cron):
        # Any other start takes the second pass, or moves on by as much as the clocks did.
        start_ms = max(to_ms(moment.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
        cron.set_current(_wall_time(start_ms, zone), force=True)
        yield start_ms


def _existing(zone: ZoneInfo, moments: Iterator[datetime], fold: int) -> Iterator[int]:
    for moment in moments:
        if _wall_time(start_ms := to_ms(moment.replace(tzinfo=zone, fold=fold)), zone) == moment:
            yield start_ms


def _wall_times(cron: croniter) -> Iterator[datetime]:
    with suppress(CroniterBadDateError):
        while True:
            yield cron.get_next(datetime)


def _wall_time(ms: int, zone: ZoneInfo) -> datetime:
    return from_ms(ms).astimezone(zone).replace(tzinfo=None)
