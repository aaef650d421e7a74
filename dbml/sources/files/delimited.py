"""CSV, with any usual separator and encoding."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from statistics import mode
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dbml.errors import DbmlError
from dbml.sources.files.content import Content, wrong_encoding
from dbml.sources.files.header import HEADER_SEARCH_ROWS, Header, find_header
from dbml.sources.files.quotes import refuse_open_quote, refuse_swallowed_rows
from dbml.sources.files.text import Integers, TextBatch, TextTable, batch_rows, row_too_long, text_batch, unique_names
from dbml.sources.limits import MAX_ROW_BYTES

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
BATCH_BYTES = 8 * MAX_ROW_BYTES
MAX_WAITING_WIDE_ROWS = 300_000


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    names: list[str]
    # Quoted cells have a space before them, which Arrow takes for unquoted text.
    padded: bool


def read_delimited(content: Content, stream: IO[bytes], expected: Collection[str], encoding: str) -> TextTable:
    head = content.head.decode(encoding, "replace").removeprefix("\ufeff")
    layout = max((_layout(head, separator, expected) for separator in SEPARATORS), key=lambda found: found.header[:2])
    if not layout.header.width:
        raise DbmlError("it is empty. Check the export that wrote it.")
    above = layout.header.row_index
    notes = [f"The header is row {above + 1}; the rows above it were skipped."] if above else []
    batches = _CsvReader(content, layout, encoding, notes).batches(stream)
    decimal = {";": ",", ",": "."}.get(layout.separator)
    return TextTable(f"CSV ({SEPARATORS[layout.separator]}, {encoding})", batches, notes, decimal)


def _layout(head: str, separator: str, expected: Collection[str]) -> Layout:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    rows = list(itertools.islice(reader, HEADER_SEARCH_ROWS)) or [[]]
    header = find_header(rows, expected)
    names, rows = rows[header.row_index], rows[header.row_index + 1 :]
    # If only the rows end in a separator, the header gives way, so that they stay on the fast path.
    if rows and not any(any(row[len(names) :]) for row in rows):
        names += [""] * (mode(map(len, rows)) - len(names))
    return Layout(separator, header, names, padded=f'{separator} "' in head and f'{separator}"' not in head)


class _CsvReader:
    """Arrow splits the rows, and hands over the few that are wider than the header."""

    def __init__(self, content: Content, layout: Layout, encoding: str, notes: list[str]) -> None:
        self.content, self.layout, self.encoding, self.notes = content, layout, encoding, notes
        self.schema = pa.schema([(name, pa.string()) for name in unique_names(layout.names)])
        self.last_named = max(index for index, name in enumerate(layout.names) if name.strip())
        self.wide_rows: list[tuple[int, str]] = []
        self.next_position = 1
        self.short_row_count = 0

    def batches(self, stream: IO[bytes]) -> Iterator[TextBatch]:
        pending = self.schema.empty_table()
        for block in self._blocks(stream):
            if pending.num_rows + len(self.wide_rows) >= batch_rows(len(self.schema)) or pending.nbytes > BATCH_BYTES:
                yield self._batch(pending, is_last=False)
                pending = self.schema.empty_table()
            pending = pa.concat_tables([pending, pa.Table.from_batches([block])])
        yield self._batch(pending, is_last=True)
        if count := self.short_row_count:
            self.notes.append(f"Rows with fewer cells than the header: {count:,}. The rest were read as empty.")

    def _blocks(self, stream: IO[bytes]) -> Iterator[pa.RecordBatch]:
        try:
            yield from arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=MAX_ROW_BYTES,
                    column_names=self.schema.names,
                    encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.layout.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    pad_short_rows=True,
                    invalid_row_handler=self._keep_wide_row,
                ),
                arrow_csv.ConvertOptions(column_types=self.schema),
            )
        except (pa.ArrowInvalid, UnicodeError) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise wrong_encoding(self.encoding) from None
            if re.search("straddl|block size", str(error)):
                raise row_too_long() from None
            raise DbmlError(f"it is not readable as CSV ({str(error)[:200]}). Export it again.") from None

    def _keep_wide_row(self, row: arrow_csv.InvalidRow) -> str:
        self.wide_rows.append((row.number, row.text))
        # Arrow gives no batch until a row fits, so a file in which none does would pile up here.
        return "skip" if len(self.wide_rows) <= MAX_WAITING_WIDE_ROWS else "error"

    def _batch(self, table: pa.Table, is_last: bool) -> TextBatch:
        wide_positions = [position for position, _ in self.wide_rows]
        span = np.arange(table.num_rows + len(wide_positions), dtype=np.int64) + self.next_position
        positions = span[~np.isin(span, wide_positions)][: table.num_rows]
        self.next_position = int(positions.max(initial=self.next_position - 1)) + 1
        # Arrow has read ahead, so some wide rows belong to a later batch.
        count = len(wide_positions) if is_last else int(np.searchsorted(wide_positions, self.next_position))
        wide_rows, self.wide_rows[:count] = self.wide_rows[:count], []

        header_position = self.layout.header.row_index + 1
        first = int(np.searchsorted(positions, header_position, side="right"))
        table, positions = table[first:], positions[first:]
        wide_rows = [row for row in wide_rows if row[0] > header_position]
        refuse_swallowed_rows(table, positions, wide_rows, self.layout.separator, self.layout.header.width)
        cut_off = []
        if is_last and table.num_rows and positions[-1] > max(wide_positions, default=0):
            cells = [cell for cell in table[-1:].to_pylist()[0].values() if cell is not None]
            refuse_open_quote(cells[-1], self.content.tail, int(positions[-1]))
            text = self.layout.separator.join(cells).strip("\0\x1a \t")
            if len(cells) <= self.last_named and not self.content.tail.rstrip(b"\0").endswith((b"\n", b"\r")):
                cut_off = [(int(positions[-1]), text)] if text else []
                table, positions = table[:-1], positions[:-1]
        self.short_row_count += table.column(self.last_named).null_count
        if self.layout.padded:
            table = pa.table([_unquoted(column) for column in table.columns], schema=self.schema)
        batch = self._with_wide_rows(table, positions, wide_rows)
        malformed = [(position, text.replace("\0", "\ufffd")) for position, text in (*batch.malformed, *cut_off)]
        return replace(batch, malformed=malformed)

    def _with_wide_rows(self, table: pa.Table, positions: Integers, wide_rows: list[tuple[int, str]]) -> TextBatch:
        """A row may end in empty cells. With any more, it is malformed."""
        width, repaired, malformed = len(self.schema), {}, []
        for position, text in wide_rows:
            cells = next(csv.reader([text], delimiter=self.layout.separator, skipinitialspace=True))
            if "".join(cells[width:]).strip():
                malformed.append((position, text))
            else:
                repaired[position] = dict(zip(self.schema.names, cells, strict=False))
        if repaired:
            table = pa.concat_tables([table, pa.Table.from_pylist(list(repaired.values()), self.schema)])
            positions = np.concatenate([positions, list(repaired)])
            table, positions = table.take(np.argsort(positions)), np.sort(positions)
        return text_batch(table, positions, malformed)


def _unquoted(column: pa.ChunkedArray) -> pa.ChunkedArray:
    inner = pc.replace_substring(pc.replace_substring_regex(column, '^ +"(.*)" *$', r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, '^ +".*" *$'), inner, column)
