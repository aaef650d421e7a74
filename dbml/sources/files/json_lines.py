"""JSON objects: one a line, in an array, or one after another in any layout."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from dbml.errors import DbmlError
from dbml.sources.files.content import Content, wrong_encoding
from dbml.sources.files.text import (
    BATCH_CELLS,
    TextBatch,
    TextTable,
    records_table,
    row_too_long,
    text_batch,
    value_text,
)
from dbml.sources.limits import MAX_JSON_DOCUMENT_BYTES, MAX_ROW_BYTES, MEGABYTE

# Numbers stay as typed, so a 20-digit id keeps every digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
BATCH_CHARACTERS = 8 * BATCH_CELLS
BATCH_RECORDS = 20_000
OPENING_LINES = 100
# An array, or an object that goes on past its first line.
SPANS_LINES = re.compile(r"\[|.*[{\[] *\r?\n|.*, *\r?\n\s")
BETWEEN_VALUES = re.compile(r"\s*")

type Document = dict[str, Any]
# Position, the parsed value, and its text.
type Item = tuple[int, object, str]


def read_json(content: Content, stream: IO[bytes], encoding: str) -> TextTable:
    # A file may open with a comment, or with the torn end of a line from before it was rotated.
    items, opening, document = _items(content, stream, encoding), list[Item](), None
    for item in islice(items, OPENING_LINES):
        opening.append(item)
        if isinstance(item[1], dict):
            document = item[1]
            break
    documents = chain(opening, items)
    return TextTable(f"JSON ({encoding})", json_batches(documents), documents=documents, first_document=document)


def json_batches(
    documents: Iterable[Item], records: Callable[[Document], Iterable[Document]] | None = None
) -> Iterator[TextBatch]:
    """Each object is a row, unless `records` finds the rows inside it."""
    items: list[Item] = []
    size = last_position = 0
    for position, value, text in documents:
        if not records and len(text) > MAX_ROW_BYTES:
            raise row_too_long()
        for record in records(value) if records and isinstance(value, dict) else [value]:
            last_position = max(position, last_position + 1)
            items.append((last_position, record, text))
            if len(items) == BATCH_RECORDS or size > BATCH_CHARACTERS:
                yield _batch(items)
                items, size = [], 0
        size += len(text)
    yield _batch(items)


def _items(content: Content, stream: IO[bytes], encoding: str) -> Iterator[Item]:
    text = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    try:
        if SPANS_LINES.match(content.head.decode(encoding, "replace").lstrip("\ufeff \t\r\n")):
            yield from _whole_items(_within_limit(text.read(MAX_JSON_DOCUMENT_BYTES + 1)))
        else:
            yield from _line_items(text)
    except UnicodeError:
        raise wrong_encoding(encoding) from None
    finally:
        if not stream.closed:
            text.detach()


def _within_limit(text: str) -> str:
    if len(text) > MAX_JSON_DOCUMENT_BYTES:
        raise DbmlError(
            f"a JSON document is limited to {MAX_JSON_DOCUMENT_BYTES // MEGABYTE} MB. Write one object a line."
        )
    return text


def _line_items(text: IO[str]) -> Iterator[Item]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_JSON_DOCUMENT_BYTES + 1), ""), 1):
        try:
            values = list(_values(_within_limit(line)))
        except ValueError, RecursionError:
            values = [None]
        yield from ((number, value, line) for value in values)


def _whole_items(text: str) -> Iterator[Item]:
    values = (member for value in _values(text) for member in (value if isinstance(value, list) else [value]))
    try:
        for number, value in enumerate(values, 1):
            yield number, value, "" if isinstance(value, dict) else json.dumps(value)
    except (json.JSONDecodeError, RecursionError) as error:
        raise DbmlError(f"it is not valid JSON ({error}). Correct that, or write one object a line.") from None


def _values(text: str) -> Iterator[object]:
    """A tool that fetches pages writes one value after another."""
    end = 0
    while (start := BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = DECODER.raw_decode(text, start)
        yield value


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
