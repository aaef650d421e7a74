"""Text batches to rows about entities, and rejections. Nothing here touches a database."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from dbml.database.ddl import NAME_LENGTH
from dbml.errors import DbmlError
from dbml.schedules.store import listed
from dbml.sources.attributes import attribute_names, fingerprints
from dbml.sources.columns import EVENT_ALIASES, Aliases, Fields, match_columns
from dbml.sources.events import composed, is_too_long
from dbml.sources.files.header import plain_name
from dbml.sources.files.text import Integers, TextBatch, flags, without_null_words
from dbml.sources.measures.cells import NOT_A_VALUE, CellReader, Cells
from dbml.sources.options import LoadOptions
from dbml.sources.rejections import NO_REJECTIONS, reject
from dbml.sources.repeated_hour import RepeatedHour
from dbml.sources.reports import SourceReport
from dbml.sources.times import NO_TIME, TimeReader

ENTITY = ["entity_id entity_name", "device_id machine_id asset_id host_id", "device machine asset host hostname"]
TIME = EVENT_ALIASES["occurred_at"][1:]
ALIASES: dict[str, Aliases] = {
    "measures": {"entity": ENTITY, "occurred_at": ["measured_at", *TIME]},
    "signals": {"entity": ENTITY, "occurred_at": TIME, "kind": ["signal signal_kind signal_type", "type code"]},
    "incidents": {
        "entity": ENTITY,
        "occurred_at": [*TIME, "opened_at"],
        "kind": ["incident_kind incident_type failure", "type category"],
    },
    "entities": {"entity": [*ENTITY, "id"]},
}
# To reject an incident for having no kind would label the hours before it as quiet.
UNKNOWN_KIND = "unknown"
# A row's number and its bookkeeping times describe no entity, and a model would learn the calendar from them.
BOOKKEEPING = {"id", "rowid", "column1", "unnamed0", "createdat", "insertedat", "loadedat", "updatedat", "modifiedat"}


@dataclass(frozen=True)
class Rows:
    """Usable rows. Measures and entities have `cells`, by column, and signals and incidents have `kinds`."""

    positions: Integers
    entities: pa.Array
    occurred_ms: Integers
    kinds: pa.Array
    cells: dict[str, Cells]

    def take(self, indices: Integers) -> Rows:
        cells = {name: Cells(numbers[indices], texts.take(indices)) for name, (numbers, texts) in self.cells.items()}
        entities, kinds = self.entities.take(indices), self.kinds.take(indices)
        return Rows(self.positions[indices], entities, self.occurred_ms[indices], kinds, cells)

    @staticmethod
    def joined(parts: Sequence[Rows]) -> Rows:
        """The parts must have the same columns."""
        cells = {
            name: Cells(
                np.concatenate([part.cells[name].numbers for part in parts]),
                pa.concat_arrays([part.cells[name].texts for part in parts]),
            )
            for name in parts[0].cells
        }
        return Rows(
            np.concatenate([part.positions for part in parts]),
            pa.concat_arrays([part.entities for part in parts]),
            np.concatenate([part.occurred_ms for part in parts]),
            pa.concat_arrays([part.kinds for part in parts]),
            cells,
        )

    def fingerprints(self) -> Integers:
        """A 62-bit hash of each row's filled cells, whatever their order. It is stored, so it must never change."""
        total = np.zeros(len(self.positions), np.uint64)
        for name, (numbers, texts) in self.cells.items():
            is_text = flags(texts.is_valid())
            bits = numbers.view(np.uint64)
            if is_text.any():
                bits = np.where(is_text, fingerprints(texts).view(np.uint64), bits)
            salt = np.frombuffer(hashlib.sha256(name.encode()).digest()[:8], "<u8")
            total += hash_array(hash_array(bits) ^ salt) * (is_text | ~np.isnan(numbers))
        return (total >> np.uint64(2)).astype(np.int64)


def match_fields(kind: str, names: list[str], mapped: dict[str, str]) -> Fields:
    """`--map kind=` says that the rows are all of one kind."""
    required = [field for field in ALIASES[kind] if field != "kind" or mapped.get(field) != ""]
    return match_columns(names, ALIASES[kind], mapped, required)


class RowReader:
    """Reads one source of the kind that `options` name. `decimal` is the mark that its format suggests."""

    def __init__(
        self,
        options: LoadOptions,
        zone: ZoneInfo,
        decimal: str | None = ".",
        read_again: Callable[[], Iterable[TextBatch]] = tuple,
    ) -> None:
        self.options = options
        self.times = TimeReader(
            zone, options.date_order, lambda: (self.fields.read(batch, "occurred_at") for batch in read_again())
        )
        self.cells = CellReader(options.decimal, decimal)
        self.repeated_hour = RepeatedHour()
        self.names: list[str] = []
        self.fields = Fields({})
        self.row_count = 0
        self.number_counts: Counter[str] = Counter()
        self.text_counts: Counter[str] = Counter()
        self.first_texts: dict[str, str] = {}

    def read(self, batches: Iterable[TextBatch]) -> Iterator[tuple[Rows, pa.Table]]:
        """Rows, each time with the rejections beside them."""
        held: list[Rows] = []
        for batch in batches:
            self.row_count += len(batch.positions) + len(batch.malformed)
            rows, repeat_ms, rejections = self._understand(batch)
            self._pass_times(rows, repeat_ms, sum(len(part.positions) for part in held))
            if repeat_ms.any():
                held.append(rows.take(np.flatnonzero(repeat_ms)))
                rows = rows.take(np.flatnonzero(repeat_ms == 0))
            yield rows, rejections
        if (settled := self.repeated_hour.settled()) is not None:
            times = settled.sort_by("held_number")["start_ms"].to_numpy()
            for rows in held:
                yield dataclasses.replace(rows, occurred_ms=times[: len(rows.positions)]), NO_REJECTIONS
                times = times[len(rows.positions) :]

    def describe(self, report: SourceReport) -> None:
        report.row_count, report.fields = self.row_count, self.fields.described()
        report.assumed_timezone = self.times.zone.key if self.times.is_zone_assumed else None
        numeric, textual = set(+self.number_counts), set(+self.text_counts)
        report.numeric_columns, report.text_columns = sorted(numeric), sorted(textual - numeric)
        if report.text_columns:
            report.notes.append(f"Columns of text: {listed(report.text_columns)}.")
        report.notes += [
            f"Cells of {name} that are not numbers, kept as text: {self.text_counts[name]:,}, "
            f"such as {self.first_texts[name][:40]!r}."
            for name in sorted(numeric & textual)[:10]
        ]
        if unused := sorted(set(self.fields.unused(self.names)) - set(self._cell_columns())):
            report.notes.append(f"Columns that were not used: {listed(unused)}.")
        report.notes += self.times.notes() + self.repeated_hour.notes()

    def _understand(self, batch: TextBatch) -> tuple[Rows, Integers, pa.Table]:
        kind = self.options.kind
        # In JSON, a later batch may bring new columns. What was matched stays.
        self.names = list(dict.fromkeys(self.names + batch.cells.column_names))
        self.fields = match_fields(kind, self.names, {**self.fields.described(), **self.options.columns})
        entities, kinds = (composed(self.fields.read(batch, field)) for field in ("entity", "kind"))
        if kind == "incidents" or "kind" not in self.fields:
            kinds = kinds.fill_null(UNKNOWN_KIND)
        times = self.times.read(self.fields.read(batch, "occurred_at"))
        cells = self._read_cells(batch)
        is_empty = np.full(len(entities), kind == "measures")
        for numbers, texts in cells.values():
            is_empty &= np.isnan(numbers) & flags(texts.is_null())
        faults = {
            "missing entity": flags(entities.is_null()),
            "unreadable time": times.is_unreadable,
            "missing time": (times.ms == NO_TIME) & (kind != "entities"),
            "missing kind": flags(kinds.is_null()),
            "name too long": is_too_long(entities) | is_too_long(kinds),
            "no measure": is_empty,
        }
        is_kept, rejections = reject(batch, faults, self.fields)
        rows = Rows(batch.positions, entities, times.ms, kinds, cells)
        rows = rows if is_kept.all() else rows.take(np.flatnonzero(is_kept))
        self._count_cells(rows)
        return rows, times.repeat_ms[is_kept], rejections

    def _cell_columns(self) -> dict[str, str]:
        """Column to measure or attribute."""
        others = [] if "kind" in ALIASES[self.options.kind] else self.fields.unused(self.names)
        return attribute_names([name for name in others if plain_name(name) not in BOOKKEEPING])

    def _read_cells(self, batch: TextBatch) -> dict[str, Cells]:
        names = self._cell_columns()
        if long := [name for name in names.values() if len(name) > NAME_LENGTH]:
            raise DbmlError(f"the column name {long[0][:60]}... is over {NAME_LENGTH} characters. Shorten it.")
        columns = {name: batch.column(column) for column, name in names.items()}
        cells = self.cells.read(columns)
        if self.options.kind == "entities":
            # An attribute keeps its spelling too, since a column of models may hold both X1 and 500.
            for name, texts in columns.items():
                spelled = pc.utf8_slice_codeunits(composed(without_null_words(texts, *NOT_A_VALUE)), 0, NAME_LENGTH)
                cells[name] = Cells(cells[name].numbers, spelled)
        return cells

    def _count_cells(self, rows: Rows) -> None:
        for name, (numbers, texts) in rows.cells.items():
            is_number = ~np.isnan(numbers)
            self.number_counts[name] += int(is_number.sum())
            if texts.null_count < len(texts) and len(others := texts.filter(~is_number).drop_null()):
                self.text_counts[name] += len(others)
                self.first_texts.setdefault(name, others[0].as_py())

    def _pass_times(self, rows: Rows, repeat_ms: Integers, held_count: int) -> None:
        """An entity's rows settle the repeated autumn hour as a case's do."""
        if self.times.is_zone_assumed or repeat_ms.any():
            size = len(repeat_ms)
            times = {
                "held_number": held_count + np.cumsum(repeat_ms > 0),
                "process": pa.repeat("", size),
                "case_id": rows.entities,
                "start_ms": rows.occurred_ms,
                "start_repeat_ms": repeat_ms,
                "end_ms": np.full(size, NO_TIME),
                "end_repeat_ms": np.zeros(size, np.int64),
            }
            self.repeated_hour.pass_certain(pa.table(times))
