"""Finds what has changed in a growing table without reading it again.

The table's order is cut into ranges of about a slice, each remembered with its row count. Counting is cheap on an
index, and shows any late commit or backdated row. Rows changed in place are found by sweeps that read a range a tick,
and at once if they are watched or their changed_at shows it.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import batched, groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection

from dbml.errors import DbmlError
from dbml.sources.live.definition import FollowedTable
from dbml.sources.live.selects import Selects
from dbml.times import find_zone, from_ms

# A tick counts this many of the newest ranges and as many older ones, and one read takes at most this many.
NEAR_RANGES = 20
# It also counts those that began this recently, up to a limit, so that a busy table's late commits are seen at once.
OVERLAP_MS = 600_000
MOST_RECENT_RANGES = 200
# For each reason to watch a row.
MOST_WATCHED = 500
BATCH_CELLS = 1_000_000
UNCOUNTED = -1
# How a place that JSON lacks is read back from its text.
PLACE_TYPES: dict[str, Any] = {"datetime": datetime.fromisoformat, "date": date.fromisoformat, "Decimal": Decimal}
# Text that sorts as the times that it spells do.
SORTABLE_TIME = re.compile(r"\d{4}\D\d\d\D\d\d([ T]\d\d:|$)|\d{9}")


class Record(NamedTuple):
    place: Any
    cells: tuple[Any, ...]


@dataclass
class RowRange:
    # None for the first.
    start: Any = None
    row_count: int = UNCOUNTED
    is_read: bool = False
    began_ms: int = 0
    # Of its rows when they were last read, or empty.
    digest: str = ""


@dataclass
class Cursor:
    """How far a table has been read."""

    ranges: list[RowRange] = field(default_factory=lambda: [RowRange()])
    # The places of rows that are expected to change, by the reason why, so that no reason crowds out another.
    watched: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def is_behind(self) -> bool:
        return not all(row_range.is_read for row_range in self.ranges)

    def watch(self, places: dict[str, set[Any]]) -> None:
        # A SQLite column may mix types.
        self.watched = {
            reason: sorted(found - {None}, key=lambda place: (type(place).__name__, place))[-MOST_WATCHED:]
            for reason, found in places.items()
        }

    @staticmethod
    def load(stored: str | None) -> Cursor:
        def revived(found: dict[str, Any]) -> Any:
            return PLACE_TYPES[found["type"]](found["text"]) if "type" in found else found

        found = json.loads(stored or "{}", object_hook=revived)
        return Cursor([RowRange(*fields) for fields in found.get("ranges") or [[]]], found.get("watched", {}))

    def dump(self) -> str:
        def spelled(place: object) -> dict[str, str]:
            if type(place).__name__ not in PLACE_TYPES:
                raise DbmlError("Its rows cannot be followed in this order. Name a number or a time as row_order.")
            return {"type": type(place).__name__, "text": str(place)}

        ranges = [list(vars(row_range).values()) for row_range in self.ranges]
        return json.dumps({"ranges": ranges, "watched": self.watched}, default=spelled)


class TableReader:
    """Works in one snapshot of the source, and brings `cursor` up to date with what it returns."""

    def __init__(self, connection: Connection, table: FollowedTable, cursor: Cursor | None = None) -> None:
        self.connection, self.table, self.cursor = connection, table, cursor or Cursor()
        self.ranges, self.selects = self.cursor.ranges, Selects(table, connection.dialect)

    def oldest(self, row_count: int) -> list[Record]:
        return self._records(self.selects.rows().limit(min(row_count, BATCH_CELLS // len(self.table.kinds))))

    def everything(self) -> Iterator[list[Record]]:
        while self.cursor.is_behind:
            yield self.changes(0, 0, 0)

    def changes(self, read_number: int, read_ms: int | None, now_ms: int) -> list[Record]:
        """The next batch of rows that may be new or changed since the read at `read_ms`. A row may come twice."""
        is_idle = not self.cursor.is_behind
        if is_idle or self.ranges[0].row_count == UNCOUNTED:
            self._count(read_number, now_ms)
            self._cut(now_ms if is_idle else 0)
        budget = max(min(NEAR_RANGES, BATCH_CELLS // (self.table.slice_rows * len(self.table.kinds))), 1)
        due = [number for number, row_range in enumerate(self.ranges) if not row_range.is_read][:budget]
        if is_idle:
            last = len(self.ranges) - 1
            # A turn counted modulo the length itself would stand still in a table that gains a range a tick.
            turn = read_number % (1 << last.bit_length()) % (last + 1)
            swept = {last, max(last - 1, 0), max(last - 2 - read_number % NEAR_RANGES, 0), turn}
            due = sorted(due + [number for number in swept if self.ranges[number].is_read])
        records = [record for run in _runs(due) for record in self._read(run)]
        # A range that the source has purged joins the one before it.
        self.ranges[1:] = [row_range for row_range in self.ranges[1:] if row_range.row_count or not row_range.is_read]
        for places in filter(None, self.cursor.watched.values()):
            records += self._records(self.selects.rows_at(places))
        if self.table.changed_at and read_ms:
            records += self._changed_since(self.table.changed_at, from_ms(min(read_ms, now_ms) - OVERLAP_MS))
        return records

    def _count(self, read_number: int, now_ms: int) -> None:
        total = len(self.ranges)
        near = max(total - NEAR_RANGES, 0)
        recent = range(max(total - MOST_RECENT_RANGES, 0), near)
        near = next((n for n in recent if self.ranges[n + 1].began_ms > now_ms - OVERLAP_MS), near)
        if isinstance(start := self.ranges[-1].start, str) and not SORTABLE_TIME.match(start):
            # In the order of text such as 14/03/2024, a new row may fall anywhere.
            near = 0
        turn = read_number % (near // NEAR_RANGES + 1) * NEAR_RANGES
        for run in _runs([*range(turn, min(turn + NEAR_RANGES, near)), *range(near, total)]):
            for number, row_count in zip(run, self._counts(run), strict=True):
                if (row_range := self.ranges[number]).row_count != row_count:
                    row_range.row_count, row_range.is_read = row_count, False

    def _counts(self, run: range) -> list[int]:
        counts = {row[0]: row[1] for row in self.connection.execute(self.selects.counts(self._starts(run)))}
        return [counts.get(offset, 0) for offset in range(len(run))]

    def _cut(self, now_ms: int) -> None:
        for number, row_range in reversed(list(enumerate(self.ranges))):
            if not row_range.is_read and row_range.row_count > self.table.slice_rows:
                starts = self.connection.scalars(self.selects.cuts(self._starts(range(number, number + 1))))
                self.ranges[number + 1 : number + 1] = [RowRange(start, began_ms=now_ms) for start in starts]

    def _read(self, run: range) -> list[Record]:
        """The rows of those ranges that differ from what they were when last read."""
        found: list[list[Record]] = [[] for _ in run]
        for row in self.connection.execute(self.selects.rows(self._starts(run))).all():
            found[row[0]].append(Record(row[1], self.selects.cells(row[2:])))
        counts = self._counts(run) if self.table.places else map(len, found)
        changed = []
        for row_range, records, row_count in zip(self.ranges[run.start : run.stop], found, counts, strict=True):
            digest = hashlib.sha256("".join(sorted(repr(cells) for _, cells in records)).encode()).hexdigest()[:16]
            changed += records * (digest != row_range.digest)
            row_range.row_count, row_range.is_read, row_range.digest = row_count, True, digest
        return changed

    def _changed_since(self, column: str, moment: datetime) -> list[Record]:
        """The moment is spelled as the column's own values are."""
        kind = self.table.kinds[column]
        value = self.connection.scalar(self.selects.example(column)) if kind == "text" else None
        example = str(value)
        if re.fullmatch(r"\d{9,}(\.\d*)?", example):
            # It counts from 1970, in seconds or in their thousandths, millionths or billionths.
            count = int(moment.timestamp()) * 1000 ** ((len(example.partition(".")[0]) - 9) // 3)
            return self._records(self.selects.rows_since(column, str(count) if isinstance(value, str) else count))
        # A time without a zone may be in UTC or in the log's zone, whose clocks may just have gone back.
        behind = timedelta(0) if kind == "zoned" else _furthest_behind(self.table.timezone, example, moment)
        since: Any = moment if kind == "zoned" else moment.replace(tzinfo=None) + behind
        if kind == "text":
            if not re.match(r"\d{4}-", example):
                return []
            since = since.isoformat(example[10:11] or " ", "minutes")[: len(example)]
        return self._records(self.selects.rows_since(column, since.date() if kind == "date" else since))

    def _starts(self, run: range) -> list[Any]:
        return [*(row_range.start for row_range in self.ranges[run.start : run.stop + 1]), None][: len(run) + 1]

    def _records(self, select: Any) -> list[Record]:
        return [Record(row[1], self.selects.cells(row[2:])) for row in self.connection.execute(select).all()]


def whole_place(place: Any) -> int | None:
    """A place as the in-database job counts it: an id, or a time in microseconds on its own clock."""
    try:
        time = place if isinstance(place, int | datetime) else datetime.fromisoformat(str(place))
    except ValueError:
        return None
    if isinstance(time, int):
        return time if abs(time) < 2**63 else None
    return (time.replace(tzinfo=time.tzinfo or UTC) - from_ms(0)) // timedelta(microseconds=1)


def _furthest_behind(timezone: str | None, example: str, moment: datetime) -> timedelta:
    offset = moment.astimezone(find_zone(timezone or "UTC")).utcoffset() or timedelta(0)
    if west := re.search(r":\d\d(?:\.\d+)? ?-(\d\d)", example):
        offset = min(offset, -timedelta(hours=int(west[1]) + 1))
    return offset - timedelta(hours=1) if offset < timedelta(0) else timedelta(0)


def _runs(numbers: Sequence[int]) -> Iterable[range]:
    """Neighbours, which one select can cover."""
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        for run in batched((number for _, number in pairs), MOST_RECENT_RANGES, strict=False):
            yield range(run[0], run[-1] + 1)
