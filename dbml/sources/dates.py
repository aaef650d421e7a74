"""The date part of a time, and whether its day or its month comes first."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser

from dbml.errors import DbmlError
from dbml.sources.options import DateOrder

THREE_NUMBERS = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")
ORDER_FORMATS: dict[DateOrder, str] = {"dmy": "%d %m %y", "mdy": "%m %d %y", "ymd": "%y %m %d"}
ORDER_WORDS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
LONGEST_DATE = 40
GAP_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class DateReader:
    """One order holds for a whole source. `look_ahead` gives its dates, for when the first ones do not settle it."""

    def __init__(self, order: DateOrder | None, look_ahead: Callable[[], Iterable[list[str]]]) -> None:
        self.order, self.look_ahead = order, look_ahead
        self.is_order_used = False
        # The date that settled the order, unless the user did.
        self.evidence: str | None = None

    def read(self, texts: list[str]) -> list[date | None]:
        readings = {text: _readings(text) for text in texts if THREE_NUMBERS.fullmatch(text)}
        self._learn(texts)
        doubtful = [text for text, found in readings.items() if len(set(found.values())) > 1]
        if doubtful and self.order is None:
            self._settle(doubtful[0])
        self.is_order_used |= bool(readings and self.order)
        return [self._choose(readings[text], text) if text in readings else _spelled_date(text) for text in texts]

    def _choose(self, readings: dict[DateOrder, date], text: str) -> date | None:
        if self.order == "ymd":
            return _in_order(text, "ymd")
        return readings.get(self.order) if self.order else next(iter(readings.values()), None)

    def _learn(self, texts: list[str]) -> None:
        if self.order and not self.evidence:
            return
        for text in texts:
            if THREE_NUMBERS.fullmatch(text) and len(found := _readings(text)) == 1:
                if self.order is None:
                    (self.order,), self.evidence = found, text
                elif self.order not in found:
                    raise DbmlError(
                        f"the dates {self.evidence} and {text} put day and month in different orders. "
                        "Correct them, or give --date-order dmy or mdy, which rejects the rows that do not fit."
                    )

    def _settle(self, example: str) -> None:
        for texts in self.look_ahead():
            self._learn(texts)
            if self.order:
                return
        choices = "dmy, mdy or ymd" if "ymd" in _readings(example) else "dmy or --date-order mdy"
        raise DbmlError(
            f"the date {example} is ambiguous: no date shows which is day and which is month. "
            f"Give --date-order {choices}."
        )


def _readings(text: str) -> dict[DateOrder, date]:
    """With slashes or dots a short year comes last. With hyphens it may as well come first."""
    orders: list[DateOrder] = ["dmy", "mdy", "ymd"] if re.fullmatch(r"\d\d-\d\d-\d\d", text) else ["dmy", "mdy"]
    return {order: found for order in orders if (found := _in_order(text, order))}


@lru_cache(maxsize=65_536)
def _in_order(text: str, order: DateOrder) -> date | None:
    first, _, second, third = THREE_NUMBERS.findall(text)[0]
    pattern = ORDER_FORMATS[order].replace("%y", "%Y") if len(third) == 4 else ORDER_FORMATS[order]
    try:
        return datetime.strptime(f"{first} {second} {third}", pattern).date()  # noqa: DTZ007
    except ValueError:
        return None


@lru_cache(maxsize=65_536)
def _spelled_date(text: str) -> date | None:
    """A date that starts with a full year or names its month. dateutil fills in gaps, so it is asked twice."""
    if len(text) > LONGEST_DATE or ":" in text or not re.search(r"^\d{4}(\D|\d{4}$)|[A-Za-z]{3}", text):
        return None
    try:
        first, second = (parser.parse(text, default=filler, ignoretz=True) for filler in GAP_FILLERS)
    except ValueError, OverflowError, ArithmeticError:
        return None
    return first.date() if first == second and first.time() == datetime.min.time() else None
