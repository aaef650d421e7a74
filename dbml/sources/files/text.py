"""The form that every reader gives: batches of text columns, with each row's position in its source."""

import csv
import io
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.limits import MAX_COLUMNS, MAX_ROW_BYTES, MEGABYTE

Integers = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]

BATCH_ROWS = 32_768
BATCH_CELLS = 1_000_000
NO_TEXT = pa.scalar(None, pa.string())
NULL_WORDS = ("null", "\\n", "na", "n/a", "nan", "nat", "none", "-")


@dataclass(frozen=True)
class TextBatch:
    """Rows in source order. Cells are trimmed, an empty cell is null, and blank rows are gone."""

    cells: pa.Table
    positions: Integers
    # (position, raw text) of rows that could not be split into cells.
    malformed: Sequence[tuple[int, str]] = ()
    # How many equal rows came before each one, where the format says that equal rows are separate events.
    repeats: Integers | None = None

    def column(self, name: str) -> pa.Array:
        """A column's cells. In JSON and XES a batch may lack a column that others have."""
        if name not in self.cells.column_names:
            return pa.nulls(len(self.positions), pa.string())
        return self.cells[name].combine_chunks()

    def without(self, names: Collection[str]) -> TextBatch:
        return replace(self, cells=self.cells.select([name for name in self.cells.column_names if name not in names]))

    def raw_texts(self, indices: Integers) -> list[str]:
        """These rows as lines of CSV."""
        return [_csv_line(row) for row in zip(*self.cells.take(indices).to_pydict().values(), strict=True)]


@dataclass
class TextTable:
    """An open input. There is always at least one batch, so that its columns are known."""

    format: str
    batches: Iterator[TextBatch]
    # What the reader assumed or repaired. Complete once the batches are exhausted.
    notes: list[str] = field(default_factory=list)
    # The decimal mark that the format implies, if any.
    decimal: str | None = "."
    # Which of a file's tables this is, where it may hold several.
    part: str = ""
    # Of JSON, for a preset that looks inside: position, value and text. `batches` draws on the same.
    documents: Iterator[tuple[int, object, str]] | None = None
    first_document: dict[str, Any] | None = None


def text_batch(
    table: pa.Table,
    positions: Integers,
    malformed: Sequence[tuple[int, str]] = (),
    repeats: Integers | None = None,
) -> TextBatch:
    """Turn columns of any type into a text batch."""
    names = unique_names(table.column_names)
    columns = [_tidy(as_text(column.combine_chunks()), name) for column, name in zip(table.columns, names, strict=True)]
    cells = pa.table(columns, names=names)
    if all(column.null_count for column in columns) and columns:
        filled = np.logical_or.reduce([flags(column.is_valid()) for column in columns])
        cells, positions = cells.filter(filled), positions[filled]
        repeats = None if repeats is None else repeats[filled]
    return TextBatch(cells, positions if columns else positions[:0], malformed, repeats if columns else None)


def table_batches(table: pa.Table, first_position: int = 1) -> Iterator[TextBatch]:
    """An in-memory table as text batches, numbered by row."""
    size = batch_rows(table.num_columns)
    for start in range(0, max(table.num_rows, 1), size):
        part = table.slice(start, size)
        yield text_batch(part, np.arange(part.num_rows, dtype=np.int64) + first_position + start)


def records_table(records: Sequence[dict[str, str]]) -> pa.Table:
    """Rows that each name their own columns, as one table."""
    names: dict[str, str] = {}
    for record in records:
        names.update(record)
    check_width(len(names))
    return pa.Table.from_struct_array(pa.array(records, pa.struct([(name, pa.string()) for name in names])))


def batch_rows(width: int) -> int:
    return min(BATCH_ROWS, BATCH_CELLS // max(width, 1))


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise DbmlError(
            f"it has over {MAX_COLUMNS:,} columns, which is the limit. Export only the columns that you need."
        )


def row_too_long() -> DbmlError:
    return DbmlError(
        f"a row is over the limit of {MAX_ROW_BYTES // MEGABYTE} MB. Look for a quote that is never closed, "
        "or leave out the column with the long text."
    )


def unique_names(names: Sequence[str]) -> list[str]:
    check_width(len(names))
    seen: Counter[str] = Counter()
    unique = []
    for number, written in enumerate(names, 1):
        name = " ".join(written.replace("\0", " ").split()) or f"column {number}"
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def value_text(value: object) -> str:
    """One Python value, spelled as a CSV export would."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.tzinfo is None and value.time() == time():
            return value.date().isoformat()
        case pa.MonthDayNano() if not value.months:
            return str(timedelta(days=value.days, microseconds=value.nanoseconds // 1000))
        case bytes():
            return value.hex()
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
        case _:
            return str(value)


def without_null_words(texts: pa.Array, *more_words: str) -> pa.Array:
    """For times and numbers only: as an id, NA is an id."""
    is_null = pc.is_in(pc.ascii_lower(texts), pa.array([*NULL_WORDS, *more_words]))
    return pc.if_else(is_null, NO_TEXT, texts) if is_null.true_count else texts


def flags(mask: pa.Array) -> Flags:
    """An Arrow mask in NumPy, where null is false."""
    return np.asarray(mask.fill_null(False).to_numpy(zero_copy_only=False), dtype=np.bool_)


def text_bytes(texts: pa.Array) -> npt.NDArray[np.uint8]:
    """All the bytes behind a text column, for checks that would be slow cell by cell."""
    data = texts.buffers()[2]
    if data is None or len(texts) == 0:
        return np.empty(0, np.uint8)
    offsets = np.frombuffer(texts.buffers()[1], np.int32)
    return np.frombuffer(data, np.uint8)[offsets[texts.offset] : offsets[texts.offset + len(texts)]]


def as_text(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.dictionary_decode())
    if pa.types.is_timestamp(kind):
        unit = "s" if kind.unit == "s" else "ms"
        texts = pc.cast(column, pa.timestamp(unit), safe=False).cast(pa.string())
        return pc.binary_join_element_wise(texts, "Z", "") if kind.tz else texts
    if pa.types.is_floating(kind):
        # pandas makes floats of whole numbers beside a gap, and Arrow would spell the large ones 1.7e+12.
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        integers = pc.cast(pc.if_else(whole, column, None), pa.int64(), safe=False)
        return pc.coalesce(integers.cast(pa.string()), pc.if_else(pc.is_nan(column), NO_TEXT, column.cast(pa.string())))
    if not (pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType)):
        try:
            return column.cast(pa.string())
        except pa.ArrowNotImplementedError, pa.ArrowInvalid:
            pass
    return pa.array([value_text(value) for value in column.to_pylist()], pa.string())


def _tidy(texts: pa.Array, name: str) -> pa.Array:
    data = text_bytes(texts)
    if len(data) > MAX_ROW_BYTES and pc.max(pc.binary_length(texts)).as_py() > MAX_ROW_BYTES:
        raise DbmlError(f"a cell of {name} is over the limit of {MAX_ROW_BYTES // MEGABYTE} MB. Leave out that column.")
    if not data.all():
        # Fixed-width exports pad with NUL, which PostgreSQL cannot store.
        texts = pc.replace_substring(pc.utf8_trim(texts, "\0"), "\0", "\ufffd")
    if len(data) and (data.min() <= ord(" ") or data.max() > 127):
        texts = pc.utf8_trim_whitespace(texts)
    empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(empty, NO_TEXT, texts) if empty.true_count else texts


def _csv_line(row: Sequence[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(row)
    return line.getvalue().removesuffix("\r\n")
