"""JSON Lines, or one JSON array of objects."""

import io
import json
from collections.abc import Iterator
from typing import IO

import numpy as np

from dbml.errors import DbmlError
from dbml.sources.files.content import Content, wrong_encoding
from dbml.sources.files.text import BATCH_CELLS, TextBatch, records_table, row_too_long, text_batch, value_text
from dbml.sources.limits import MAX_ROW_BYTES

# Numbers stay as typed, so a 20-digit id keeps every digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
BATCH_CHARACTERS = 8 * BATCH_CELLS
BATCH_RECORDS = 20_000

# Position, the parsed value, and its text.
Item = tuple[int, object, str]


def json_batches(content: Content, stream: IO[bytes], encoding: str) -> Iterator[TextBatch]:
    text = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    is_array = content.head.decode(encoding, "replace").lstrip("\ufeff \t\r\n").startswith("[")
    items: list[Item] = []
    size = 0
    try:
        for item in _array_items(text) if is_array else _line_items(text):
            items.append(item)
            size += len(item[2])
            if len(items) == BATCH_RECORDS or size > BATCH_CHARACTERS:
                yield _batch(items)
                items, size = [], 0
        yield _batch(items)
    except UnicodeError:
        raise wrong_encoding(encoding) from None
    finally:
        if not stream.closed:
            text.detach()


def _line_items(text: IO[str]) -> Iterator[Item]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1):
        if len(line) > MAX_ROW_BYTES:
            raise row_too_long()
        if line.strip():
            try:
                yield number, DECODER.decode(line), line
            except ValueError, RecursionError:
                yield number, None, line


def _array_items(text: IO[str]) -> Iterator[Item]:
    try:
        values = DECODER.decode(text.read())
    except (json.JSONDecodeError, RecursionError) as error:
        raise DbmlError(f"it is not valid JSON ({error}). Correct that, or write one object a line.") from None
    for number, value in enumerate(values, 1):
        yield number, value, "" if isinstance(value, dict) else json.dumps(value)


def _batch(items: list[Item]) -> TextBatch:
    positions, records, malformed = [], [], []
    for position, value, text in items:
        if isinstance(value, dict):
            positions.append(position)
            records.append({key: cell if type(cell) is str else value_text(cell) for key, cell in value.items()})
        else:
            malformed.append((position, text.strip().replace("\0", "\ufffd")))
    if malformed and not records and malformed[0][0] == 1:
        raise DbmlError(f"line 1 is not a whole JSON object ({malformed[0][1][:60]!r}). Write one object a line.")
    try:
        table = records_table(records)
    except UnicodeEncodeError:
        table = records_table([{_storable(key): _storable(cell) for key, cell in row.items()} for row in records])
    return text_batch(table, np.array(positions, np.int64), malformed)


def _storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode("utf-8", "replace").decode()
