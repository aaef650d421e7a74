"""Rows that cannot be used are kept, each with its reason and its text."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from dbml.sources.files.text import Flags, TextBatch

SCHEMA = pa.schema([("position", pa.int64()), ("reason", pa.string()), ("raw_text", pa.string())])
NO_REJECTIONS = SCHEMA.empty_table()


def reject(batch: TextBatch, faults: Mapping[str, Flags]) -> tuple[Flags, pa.Table]:
    """Which rows have no fault, and the rejections: the other rows, with their first fault, and the malformed ones."""
    is_faulty = np.logical_or.reduce(list(faults.values()))
    faulty = np.flatnonzero(is_faulty)
    if not len(faulty) and not batch.malformed:
        return ~is_faulty, NO_REJECTIONS
    reasons = np.select([rows[faulty] for rows in faults.values()], list(faults), "").tolist()
    columns = [
        batch.positions[faulty].tolist() + [position for position, _ in batch.malformed],
        reasons + ["malformed row"] * len(batch.malformed),
        batch.raw_texts(faulty) + [text for _, text in batch.malformed],
    ]
    return ~is_faulty, pa.table(columns, schema=SCHEMA).sort_by("position")
