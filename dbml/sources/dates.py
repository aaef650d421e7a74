"""The date part of a time, and the order of its day, month and year."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser

from dbml.errors import DbmlError
from dbml.sources.options import DateOrder

THREE_NUMBERS = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")
AROUND_A_MONTH = re.compile(r"(\d\d)[ ./-]?[A-Za-z]{3,9}[ ./-]?(\d\d)")
ORDER_FORMATS: dict[DateOrder, str] = {"dmy": "%d %m %y", "mdy": "%m %d %y", "ymd": "%y %m %d"}
ORDER_WORDS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
LONGEST_DATE = 40
# Days that are taken for years scatter a log over this many years, or more.
SCATTERED_YEARS = 8
GAP_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class DateReader:
    """One order holds for a whole source. `look_ahead` gives its dates, for when the first ones do not settle it."""

    def __init__(self, order: DateOrder | None, look_ahead: Callable[[], Iterable[list[str]]]) -> None:
        self.is_given, self.look_ahead = order is not None, look_ahead
        # The orders that every date so far fits.
        self.orders: list[DateOrder] = [order] if order else list(ORDER_FORMATS)
        # The date that last ruled an order out.
        self.evidence: str | None = None
        self.seen: set[str] = set()

    @property
    def order(self) -> DateOrder | None:
        return self.orders[0] if len(self.orders) == 1 else None

    def read(self, texts: list[str]) -> list[date | None]:
        self._learn(texts)
        if doubtful := [text for text in texts if len(self._possible(text)) > 1]:
            self._settle(doubtful[0])
        if not self.is_given and _may_start_with_years(texts):
            for more in self.look_ahead():
                if not _may_start_with_years(texts + more):
                    break
            else:
                raise _ambiguous(next(filter(AROUND_A_MONTH.fullmatch, texts)), ["dmy", "ymd"])
        return [
            next(iter(self._possible(text)), None) if _readings(text) else _spelled_date(text, self.order == "ymd")
            for text in texts
        ]

    def notes(self) -> list[str]:
        because = f", as {self.evidence} shows" if self.evidence else ""
        return [f"Dates were read as {ORDER_WORDS[self.order]}{because}."] if self.order and self.seen else []

    def _possible(self, text: str) -> set[date]:
        return {day for order, day in _readings(text).items() if order in self.orders}

    def _learn(self, texts: list[str]) -> None:
        for text in filter(_readings, texts):
            self.seen.add(text)
            fitting = [order for order in self.orders if order in _readings(text)]
            if self.is_given or fitting == self.orders:
                continue
            if not fitting:
                raise DbmlError(
                    f"the dates {self.evidence} and {text} put day and month in different orders. "
                    "Correct them, or give --date-order dmy, mdy or ymd, which rejects the rows that do not fit."
                )
            self.orders, self.evidence = fitting, text

    def _settle(self, example: str) -> None:
        for texts in self.look_ahead():
            self._learn(texts)
            if self.order:
                return
        if "ymd" in self.orders:
            years = {order: len({_readings(text)[order].year for text in self.seen}) for order in self.orders}
            if years["ymd"] >= max(SCATTERED_YEARS, 2 * min(years.values())):
                self.orders.remove("ymd")
        if len(self._possible(example)) > 1 or (not self.order and any(len(self._possible(t)) > 1 for t in self.seen)):
            raise _ambiguous(example, self.orders)


def _ambiguous(example: str, orders: list[DateOrder]) -> DbmlError:
    return DbmlError(
        f"the date {example} is ambiguous: no date shows the order of day, month and year. "
        f"Give --date-order {' or '.join(orders)}."
    )


def _may_start_with_years(texts: list[str]) -> bool:
    """18-AUG-25 is Oracle's day, month and year. But dates that differ only at their end look like a run of days."""
    found = [match for text in texts if (match := AROUND_A_MONTH.fullmatch(text))]
    firsts, lasts = ({match[part] for match in found} for part in (1, 2))
    return len(lasts) > 2 * len(firsts) or len(lasts) == len({match[0] for match in found}) > len(firsts) == 1


@lru_cache(maxsize=65_536)
def _readings(text: str) -> dict[DateOrder, date]:
    """What three numbers mean in each order that they fit."""
    readings = {}
    if numbers := THREE_NUMBERS.fullmatch(text):
        first, _, second, third = numbers.groups()
        for order, pattern in ORDER_FORMATS.items():
            with suppress(ValueError):
                full = pattern.replace("%y", "%Y") if len(third) == 4 else pattern
                readings[order] = date.strptime(f"{first} {second} {third}", full)
    return readings


@lru_cache(maxsize=65_536)
def _spelled_date(text: str, is_year_first: bool) -> date | None:
    """A date that starts with a full year or names its month. dateutil fills in gaps, so it is asked twice."""
    if len(text) > LONGEST_DATE or ":" in text or not re.search(r"^\d{4}(\D|\d{4}$)|[A-Za-z]{3}", text):
        return None
    # dateutil heeds its yearfirst only where the month is a number.
    text = f"20{text}" if is_year_first and AROUND_A_MONTH.fullmatch(text) else text
    try:
        first, second = (parser.parse(text, default=filler, ignoretz=True) for filler in GAP_FILLERS)
    except ValueError, OverflowError, ArithmeticError:
        return None
    return first.date() if first == second and first.time() == datetime.min.time() else None
