"""Rows that cannot be used are kept, each with its reason and its text."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.ddl import NAME_LENGTH
from dbml.sources.columns import Fields
from dbml.sources.files.text import NO_TEXT, Flags, TextBatch

TEXTS = ("reason", "raw_text", "mapped_text", "process", "case_id")
SCHEMA = pa.schema([("position", pa.int64()), *((name, pa.string()) for name in TEXTS)])
NO_REJECTIONS = SCHEMA.empty_table()


def reject(batch: TextBatch, faults: Mapping[str, Flags], fields: Fields, **names: pa.Array) -> tuple[Flags, pa.Table]:
    """Which rows have no fault, and the rejections: the other rows, with their first fault, and the malformed ones.

    `names` are each row's process and case_id, in a log. Reports show only `mapped_text`, since their readers may have
    no right to the other columns. A malformed row has none: its cells cannot be told apart.
    """
    is_faulty = np.logical_or.reduce(list(faults.values()))
    faulty = np.flatnonzero(is_faulty)
    if not len(faulty) and not batch.malformed:
        return ~is_faulty, NO_REJECTIONS
    columns = {
        "position": batch.positions[faulty],
        "reason": np.select([rows[faulty] for rows in faults.values()], list(faults), "").tolist(),
        "raw_text": batch.raw_texts(faulty),
        "mapped_text": batch.without(fields.unused(batch.cells.column_names)).raw_texts(faulty) or [None] * len(faulty),
    }
    for field in ("process", "case_id"):
        texts = names[field].take(faulty) if field in names else pa.nulls(len(faulty), pa.string())
        columns[field] = pc.if_else(pc.greater(pc.utf8_length(texts), NAME_LENGTH), NO_TEXT, texts)
    malformed = [{"position": at, "reason": "malformed row", "raw_text": text} for at, text in batch.malformed]
    rejections = pa.concat_tables([pa.table(columns, schema=SCHEMA), pa.Table.from_pylist(malformed, SCHEMA)])
    return ~is_faulty, rejections.sort_by("position")
