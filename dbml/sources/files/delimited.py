"""CSV, with any usual separator and encoding."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import mode
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dbml.errors import DbmlError
from dbml.sources.files.content import Content, wrong_encoding
from dbml.sources.files.header import HEADER_SEARCH_ROWS, Header, find_header
from dbml.sources.files.text import (
    Integers,
    TextBatch,
    TextTable,
    batch_rows,
    flags,
    row_too_long,
    text_batch,
    text_bytes,
    unique_names,
)
from dbml.sources.limits import MAX_ROW_BYTES

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
BATCH_BYTES = 8 * MAX_ROW_BYTES
MAX_WAITING_ODD_ROWS = 300_000
TIME_LIKE = re.compile(r"[ \"]*(\d+[-/. ]\w+[-/. ]\d+(.{0,5}\d[:.]\d.{0,30})?|\d{9,}(\.\d+)?)[ \"]*")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    names: list[str]
    # Lines up to and including the header.
    skipped_lines: int
    # Quoted cells have a space before them, which Arrow takes for unquoted text.
    padded: bool


def read_delimited(content: Content, stream: IO[bytes], expected: Collection[str], encoding: str) -> TextTable:
    head = content.head.decode(encoding, "replace").removeprefix("\ufeff")
    layouts = [_layout(head, separator, expected) for separator in SEPARATORS]
    layout = max(layouts, key=lambda layout: layout.header[:2])
    if not layout.header.width:
        raise DbmlError("it is empty. Check the export that wrote it.")
    notes = [f"The header is row {layout.header.row_index + 1}; the rows above it were skipped."] * bool(
        layout.header.row_index
    )
    reader = _Reader(content, layout, encoding, notes)
    decimal = {";": ",", ",": "."}.get(layout.separator)
    return TextTable(f"CSV ({SEPARATORS[layout.separator]}, {encoding})", reader.batches(stream), notes, decimal)


def _layout(head: str, separator: str, expected: Collection[str]) -> Layout:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in itertools.islice(reader, HEADER_SEARCH_ROWS)] or [([], 0)]
    header = find_header([row for row, _ in numbered], expected)
    names, lines = numbered[header.row_index]
    # If only the header or only the rows end in a separator, the header gives way, so rows stay on the fast path.
    rows = [row for row, _ in numbered[header.row_index + 1 :] if any(row)]
    width = mode(map(len, rows)) if rows else len(names)
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in rows):
        names = (names + [""] * width)[:width]
    return Layout(separator, header, names, lines, padded=f'{separator} "' in head and f'{separator}"' not in head)


class _Reader:
    """Arrow splits the rows that have the header's width, and hands over the few that do not."""

    def __init__(self, content: Content, layout: Layout, encoding: str, notes: list[str]) -> None:
        self.content, self.layout, self.encoding, self.notes = content, layout, encoding, notes
        self.names = unique_names(layout.names)
        self.schema = pa.schema([(name, pa.string()) for name in self.names])
        self.odd_rows: list[tuple[int, str]] = []
        self.next_position = layout.header.row_index + 2
        self.short_row_count = 0

    def batches(self, stream: IO[bytes]) -> Iterator[TextBatch]:
        pending = self.schema.empty_table()
        for block in self._blocks(stream):
            if pending.num_rows + len(self.odd_rows) >= batch_rows(len(self.names)) or pending.nbytes > BATCH_BYTES:
                yield self._batch(pending, is_last=False)
                pending = self.schema.empty_table()
            pending = pa.concat_tables([pending, pa.Table.from_batches([block])])
        yield self._batch(pending, is_last=True)
        if self.short_row_count:
            self.notes.append(
                f"Rows with fewer cells than the header: {self.short_row_count:,}. The rest were read as empty."
            )

    def _blocks(self, stream: IO[bytes]) -> Iterator[pa.RecordBatch]:
        # Arrow cannot skip a last line that has no line end.
        if len(self.content.head.splitlines()) <= self.layout.skipped_lines and self.content.size == len(
            self.content.head
        ):
            return
        try:
            yield from arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=MAX_ROW_BYTES,
                    skip_rows=self.layout.skipped_lines,
                    column_names=self.names,
                    encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.layout.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=self._keep_odd_row,
                ),
                arrow_csv.ConvertOptions(column_types=self.schema),
            )
        except UnicodeError:
            raise wrong_encoding(self.encoding) from None
        except pa.ArrowInvalid as error:
            if "straddl" in str(error) or "block size" in str(error):
                raise row_too_long() from None
            if "invalid UTF8" in str(error):
                raise wrong_encoding(self.encoding) from None
            if "Empty CSV file" not in str(error):
                raise DbmlError(f"it is not readable as CSV ({str(error)[:200]}). Export it again.") from None

    def _keep_odd_row(self, row: arrow_csv.InvalidRow) -> str:
        self.odd_rows.append((row.number - self.layout.skipped_lines + self.layout.header.row_index + 1, row.text))
        # Arrow gives no batch until a row fits, so a file in which none does would pile up here.
        return "skip" if len(self.odd_rows) <= MAX_WAITING_ODD_ROWS else "error"

    def _batch(self, table: pa.Table, is_last: bool) -> TextBatch:
        odd_positions = [position for position, _ in self.odd_rows]
        span = np.arange(table.num_rows + len(odd_positions), dtype=np.int64) + self.next_position
        positions = span[~np.isin(span, odd_positions)][: table.num_rows]
        if len(positions):
            self.next_position = int(positions[-1]) + 1
        # Arrow has read ahead, so some odd rows belong to a later batch.
        count = len(odd_positions) if is_last else int(np.searchsorted(odd_positions, self.next_position))
        odd_rows, self.odd_rows[:count] = self.odd_rows[:count], []
        if is_last and table.num_rows and (not odd_rows or odd_rows[-1][0] < self.next_position):
            self._check_last_cell(table.columns[-1][-1].as_py(), self.next_position - 1)
        self._check_quotes(table, positions, odd_rows)
        if self.layout.padded:
            table = pa.table([_unquoted(column) for column in table.columns], schema=self.schema)
        repaired, malformed = self._repair(odd_rows, is_last)
        if repaired:
            rows = pa.table([list(cells) for cells in zip(*repaired.values(), strict=True)], schema=self.schema)
            positions = np.concatenate([positions, list(repaired)])
            table, positions = pa.concat_tables([table, rows]).take(np.argsort(positions)), np.sort(positions)
        return text_batch(table, positions, malformed)

    def _repair(
        self, odd_rows: list[tuple[int, str]], is_last: bool
    ) -> tuple[dict[int, list[str]], list[tuple[int, str]]]:
        """Empty cells at the end of a row may be missing or extra. Any other difference is malformed."""
        width, repaired, malformed = len(self.names), {}, []
        cut_off = is_last and not self.content.tail.rstrip(b"\0").endswith((b"\n", b"\r"))
        for position, text in odd_rows:
            is_final = is_last and position == odd_rows[-1][0] and position >= self.next_position
            cells = next(csv.reader([text], delimiter=self.layout.separator, skipinitialspace=True), [])
            if is_final and "\n" in text and text.count('"') % 2:
                raise _unclosed_quote(position)
            if not "".join(cells).strip():
                continue
            is_short = any(name.strip() for name in self.layout.names[len(cells) :])
            if "".join(cells[width:]).strip() or (is_short and is_final and cut_off):
                malformed.append((position, text.replace("\0", "\ufffd")))
            else:
                self.short_row_count += is_short
                repaired[position] = (cells + [""] * width)[:width]
        return repaired, malformed

    def _check_quotes(self, table: pa.Table, positions: Integers, odd_rows: list[tuple[int, str]]) -> None:
        """Two stray quotes make one cell of all the rows between them."""
        separator, records = self.layout.separator, dict(odd_rows)
        for column in table.columns:
            if any(text_bytes(chunk).min(initial=255) <= ord("\r") for chunk in column.chunks):
                broken = np.flatnonzero(flags(pc.match_substring_regex(column, "[\r\n]").combine_chunks()))
                rows = zip(*table.take(broken).to_pydict().values(), strict=True)
                records |= zip(positions[broken].tolist(), map(separator.join, rows), strict=True)
        for position, record in sorted(records.items()):
            if _holds_rows(record, separator, self.layout.header.width):
                raise DbmlError(
                    f"row {position} opens a quote that swallows the rows after it. Close or remove it, "
                    "or export the file again with its cells quoted."
                )

    def _check_last_cell(self, cell: str, position: int) -> None:
        """A quote left open in the last column would swallow every later row without a fault."""
        if "\n" in cell.strip() and not self.content.tail.rstrip(b"\0\r\n").endswith(b'"'):
            raise _unclosed_quote(position)


def _holds_rows(record: str, separator: str, width: int) -> bool:
    """Whether most of a record's later lines are rows like its first: as wide, and with times in the same columns."""
    first, *others = [line.split(separator) for line in re.split("[\r\n]+", record.strip("\r\n"))]
    if len(first) < width - 1:
        return False
    time_column = next((index for index, cell in enumerate(first[:width]) if TIME_LIKE.fullmatch(cell)), None)
    if time_column is None:
        row_count = sum(len(cells) == len(first) >= width for cells in others)
    else:
        wide = [cells for cells in others if len(cells) >= max(min(width, len(first)), time_column + 1)]
        row_count = sum(bool(TIME_LIKE.fullmatch(cells[time_column])) for cells in wide)
    return 2 * row_count > len(others)


def _unquoted(column: pa.ChunkedArray) -> pa.ChunkedArray:
    inner = pc.replace_substring(pc.replace_substring_regex(column, '^ +"(.*)" *$', r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, '^ +".*" *$'), inner, column)


def _unclosed_quote(position: int) -> DbmlError:
    return DbmlError(f"row {position} opens a quote that is never closed. Close or remove it.")
