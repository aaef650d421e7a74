"""Finds stray quotes in CSV. To a parser, the rows that follow one are just a long cell."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.files.text import Integers, flags, text_bytes

TIME_LIKE = re.compile(r"[ \"]*(\d+[-/. ]\w+[-/. ]\d+(.{0,5}\d[:.]\d.{0,30})?|\d{9,}(\.\d+)?)[ \"]*")


def refuse_swallowed_rows(
    table: pa.Table, positions: Integers, wide_rows: list[tuple[int, str]], separator: str, width: int
) -> None:
    records = dict(wide_rows)
    for column in table.columns:
        if any(text_bytes(chunk).min(initial=255) <= ord("\r") for chunk in column.chunks):
            broken = np.flatnonzero(flags(pc.match_substring_regex(column, "[\r\n]").combine_chunks()))
            for position, row in zip(positions[broken].tolist(), table.take(broken).to_pylist(), strict=True):
                records[position] = separator.join(cell for cell in row.values() if cell is not None)
    for position, record in sorted(records.items()):
        if _holds_rows(record, separator, width):
            raise DbmlError(
                f"row {position} opens a quote that swallows the rows after it. Close or remove it, "
                "or export the file again with its cells quoted."
            )


def refuse_open_quote(last_cell: str, file_end: bytes, position: int) -> None:
    if "\n" in last_cell and not file_end.rstrip(b"\0\r\n ").endswith(b'"'):
        raise DbmlError(f"row {position} opens a quote that is never closed. Close or remove it.")


def _holds_rows(record: str, separator: str, width: int) -> bool:
    """Whether most of a record's later lines are rows like its first: as wide, and with a time in the same column."""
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
