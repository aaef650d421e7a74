"""Takes the rows of attached measures, signals or incidents through the decoder that files go through."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml import times
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources.attributes import fingerprints
from dbml.sources.files.text import TextBatch, text_batch, value_text
from dbml.sources.live.definition import AttachedMeasures, ColumnKind
from dbml.sources.live.row_ranges import Record
from dbml.sources.measures.reader import RowReader, Rows
from dbml.sources.measures.store import RowWriter
from dbml.sources.options import LoadOptions

WITHDRAWN_AT_ONCE = 50_000


class DecodedMeasures(NamedTuple):
    reader: RowReader
    rows: Rows
    rejections: pa.Table


def no_zone(columns: str) -> DbmlError:
    return DbmlError(
        f"the times in {columns} have no zone. Say which clock wrote them, as in --timezone UTC or "
        "--timezone Europe/Rome."
    )


def decode(table: AttachedMeasures, records: Sequence[Record]) -> DecodedMeasures:
    options = LoadOptions(table.kind, table.columns, date_order=table.date_order, decimal=table.decimal)
    reader = RowReader(options, times.find_zone(table.timezone or "UTC"))
    parts, rejections = zip(*reader.read([_as_batch(table, records)]), strict=True)
    if reader.times.is_zone_assumed and not table.timezone:
        raise no_zone(table.columns["occurred_at"])
    _, firsts = np.unique(rejections[0]["position"].to_numpy(), return_index=True)
    return DecodedMeasures(reader, Rows.joined(parts), rejections[0].take(firsts))


def store(session: Session, source_key: int, kind: str, decoded: DecodedMeasures, now_ms: int) -> None:
    _, rows, rejections = decoded
    if kind == "measures" and (age := session.settings.keep_measures) is not None:
        # A sweep must not bring back what retention has deleted.
        rows = rows.take(np.flatnonzero(rows.occurred_ms >= times.now_ms() - age // times.MILLISECOND))
    writer = RowWriter(session, source_key, kind)
    writer.write(rows, rejections.append_column("rejected_ms", pa.repeat(now_ms, len(rejections))), replace=True)
    writer.finish()


def identify(table: AttachedMeasures, batches: Iterable[Sequence[Record]]) -> pa.Table:
    """The position and time under which each row has been stored."""
    found = []
    for _, rows, rejections in (decode(table, records) for records in batches):
        found += [pa.table({"position": rows.positions, "occurred_ms": rows.occurred_ms}), rejections.select([0])]
    return pa.concat_tables(found, promote_options="default")


def withdraw(session: Session, source_key: int, kind: str, positions: pa.Table) -> None:
    writer = RowWriter(session, source_key, kind)
    for start in range(0, len(positions), WITHDRAWN_AT_ONCE):
        writer.withdraw(positions.slice(start, WITHDRAWN_AT_ONCE))
    writer.finish()
    if not session.value("attach/registry#measure_count", source_key=source_key):
        session.run("measures/store#forget_series", source_key=source_key)


def _as_batch(table: AttachedMeasures, records: Sequence[Record]) -> TextBatch:
    """A row's position is its key, or else stands for its entity and time, so a changed row finds its old self."""
    columns = list(zip(*(record.cells for record in records), strict=True)) or [()] * len(table.kinds)
    arrays = [_as_array(cells, kind) for cells, kind in zip(columns, table.kinds.values(), strict=True)]
    batch = text_batch(pa.table(arrays, names=list(table.kinds)), np.arange(len(records), dtype=np.int64))
    spelled = dict(zip(table.kinds, batch.cells.column_names, strict=True))
    if len(table.key) == 1 and pa.types.is_int64((keys := arrays[list(spelled).index(table.key[0])]).type):
        positions = keys.fill_null(0).to_numpy()[batch.positions]
    else:
        identity = [batch.column(spelled[name]).fill_null("") for name in table.key or table.identity]
        positions = fingerprints(pc.binary_join_element_wise(*identity, "\n"))
    return TextBatch(batch.cells.drop_columns([spelled[name] for name in table.helpers]), positions)


def _as_array(cells: Sequence[Any], kind: ColumnKind) -> pa.Array:
    try:
        array = pa.array(cells)
    except pa.ArrowException, OverflowError, TypeError:
        # A SQLite column may mix types.
        return pa.array([value_text(cell) for cell in cells], pa.string())
    is_utc = kind == "zoned" and pa.types.is_timestamp(array.type)
    return array.cast(pa.timestamp("us", "UTC")) if is_utc else array
