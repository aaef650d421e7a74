"""Rows that cannot be used are kept, each with its reason and its text."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.ddl import NAME_LENGTH
from dbml.sources.columns import Fields
from dbml.sources.files.text import NO_TEXT, Flags, TextBatch

NAMES = ("process", "case_id", "activity")
TEXTS = ("reason", "raw_text", "mapped_text", *NAMES)
SCHEMA = pa.schema([("position", pa.int64()), *((name, pa.string()) for name in TEXTS), ("occurred_ms", pa.int64())])
NO_REJECTIONS = SCHEMA.empty_table()


def reject(batch: TextBatch, faults: Mapping[str, Flags], fields: Fields, **names: pa.Array) -> tuple[Flags, pa.Table]:
    """Which rows have no fault, and the rejections: the other rows, with their first fault, and the malformed ones.

    `names` are each row's process, case_id, activity and occurred_ms, in a log. Reports show only `mapped_text`, since
    their readers may have no right to the other columns. A malformed row has none: its cells cannot be told apart.
    """
    is_faulty = np.logical_or.reduce(list(faults.values()))
    faulty = np.flatnonzero(is_faulty)
    if not len(faulty) and not batch.malformed:
        return ~is_faulty, NO_REJECTIONS
    columns = {
        "position": batch.positions[faulty],
        "reason": np.select([rows[faulty] for rows in faults.values()], list(faults), "").tolist(),
        "raw_text": batch.raw_texts(faulty),
        "mapped_text": batch.without(fields.unused(batch.cells.column_names)).raw_texts(faulty),
    }
    for field in NAMES:
        texts = names[field].take(faulty) if field in names else pa.nulls(len(faulty), pa.string())
        columns[field] = pc.if_else(pc.greater(pc.utf8_length(texts), NAME_LENGTH), NO_TEXT, texts)
    columns["occurred_ms"] = names["occurred_ms"].take(faulty) if names else [None] * len(faulty)
    malformed = [
        {"position": at, "reason": "malformed row", "raw_text": text, **_guess_names(text, batch, fields, names)}
        for at, text in batch.malformed
    ]
    rejections = pa.concat_tables([pa.table(columns, schema=SCHEMA), pa.Table.from_pylist(malformed, SCHEMA)])
    return ~is_faulty, rejections.sort_by("position")


def _guess_names(text: str, batch: TextBatch, fields: Fields, names: Mapping[str, pa.Array]) -> dict[str, str]:
    """The case that a malformed row names, if its first cells are in their places. A wrong guess matches no case."""
    if not names or "case_id" not in fields:
        return {}
    cells = dict(zip(batch.cells.column_names, text.split(max(",;\t|", key=text.count)), strict=False))
    guess = {
        field: " ".join(cells.get(column, "").strip(' "') for column in fields.columns[field])[:NAME_LENGTH]
        for field in NAMES
        if field in fields
    }
    return {"process": names["process"][0].as_py(), **guess} if len(names["process"]) else guess
