"""Follows a table of measures, signals or incidents. Its rows are read as `load` would read its export."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml import times
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources.attributes import fingerprints
from dbml.sources.files.text import TextBatch, text_batch, value_text
from dbml.sources.live.definition import ColumnKind, Stream
from dbml.sources.live.queries import ROWID
from dbml.sources.live.stretches import Record, Stretch, StretchReader, dump_stretches, load_stretches
from dbml.sources.load import MAX_ALL_REJECTED_ROWS, SHOWN_RAW_CHARACTERS
from dbml.sources.measures.reader import RowReader, Rows
from dbml.sources.measures.store import RowWriter
from dbml.sources.options import LoadOptions
from dbml.sources.reports import SourceReport

WITHDRAWN_AT_ONCE = 50_000


@dataclass(frozen=True)
class Progress:
    read_number: int
    stored: str


@dataclass(frozen=True)
class Changes:
    """One read of a table, and where it leaves the progress."""

    kind: str
    before: Progress
    stretches: list[Stretch]
    rows: Rows | None
    rejections: pa.Table

    @property
    def is_behind(self) -> bool:
        return not all(stretch.is_read for stretch in self.stretches)


def read_progress(session: Session, source_key: int) -> Progress:
    (row,) = session.rows("attach/streams#progress", source_key=source_key)
    return Progress(row.read_number, row.stretches)


def read_changes(source: Session, stream: Stream, progress: Progress, now_ms: int) -> Changes:
    stretches = load_stretches(progress.stored)
    records = StretchReader(source, stream, stretches).changes(progress.read_number, now_ms)
    _, rows, rejections = _understand(stream, records) if records else (None, None, None)
    return Changes(stream.kind, progress, stretches, rows, rejections)


def apply_changes(session: Session, source_key: int, changes: Changes) -> None:
    """Inside a writing transaction. Changes that another reader has overtaken are dropped."""
    if not session.run("attach/streams#advance", source_key=source_key, read_number=changes.before.read_number):
        return
    if changes.rows:
        writer = RowWriter(session, source_key, changes.kind)
        writer.write(_not_expired(session, changes.rows, changes.kind), changes.rejections, replace=True)
        writer.finish()
    if (stored := dump_stretches(changes.stretches)) != changes.before.stored:
        session.run("attach/streams#set_stretches", source_key=source_key, stretches=stored)


def try_sample(source: Session, stream: Stream, row_count: int, report: SourceReport) -> tuple[Stream, pa.Table]:
    """Describe some rows, and refuse a table that was plainly misunderstood. Also returns their rejections."""
    records = StretchReader(source, stream, []).sample(row_count)
    reader, rows, rejections = _understand(stream, records)
    reader.describe(report)
    report.fields |= {"row_key": "+".join(stream.key)} if stream.key else {}
    report.fields |= {"row_order": stream.order} if stream.order != ROWID else {}
    report.notes = [note.replace("load again", "attach again") for note in report.notes]
    if not len(rows.positions) and len(records) > MAX_ALL_REJECTED_ROWS:
        (first,) = rejections.slice(0, 1).to_pylist()
        raise DbmlError(
            f"no row can be used: {first['reason']} ({first['raw_text'][:SHOWN_RAW_CHARACTERS]}). "
            "--map picks other columns."
        )
    # The few rows of one tick may not show the order of day and month.
    return replace(stream, date_order=reader.times.dates.order), rejections


def read_positions(source: Session, stream: Stream) -> pa.Table:
    """The position and time under which each row that is still in the table has been stored."""
    reader, found = StretchReader(source, stream, [Stretch()]), []
    while not all(stretch.is_read for stretch in reader.stretches):
        _, rows, rejections = _understand(stream, reader.changes(0, 0))
        found += [
            pa.table({"position": rows.positions, "occurred_ms": rows.occurred_ms}),
            rejections.select(["position"]),
        ]
    return pa.concat_tables(found, promote_options="default")


def withdraw(session: Session, stream: Stream, source_key: int, positions: pa.Table) -> None:
    writer = RowWriter(session, source_key, stream.kind)
    for start in range(0, len(positions), WITHDRAWN_AT_ONCE):
        writer.withdraw(positions.slice(start, WITHDRAWN_AT_ONCE))
    writer.finish()
    if not session.value("attach/streams#row_count", source_key=source_key):
        session.run("measures/store#forget_series", source_key=source_key)


def _not_expired(session: Session, rows: Rows, kind: str) -> Rows:
    """A sweep must not bring back what retention has deleted."""
    if kind != "measures" or (age := session.settings.keep_measures) is None:
        return rows
    return rows.take(np.flatnonzero(rows.occurred_ms >= times.now_ms() - age // times.MILLISECOND))


def _understand(stream: Stream, records: Sequence[Record]) -> tuple[RowReader, Rows, pa.Table]:
    options = LoadOptions(stream.kind, stream.columns, date_order=stream.date_order, decimal=stream.decimal)
    reader = RowReader(options, times.find_zone(stream.timezone or "UTC"))
    parts, rejections = zip(*reader.read([_as_batch(stream, records)]), strict=True)
    if reader.times.is_zone_assumed and not stream.timezone:
        raise DbmlError(
            f"the times in {stream.columns['occurred_at']} have no zone. Say which clock wrote them, as in "
            "--timezone UTC or --timezone Europe/Rome."
        )
    _, firsts = np.unique(rejections[0]["position"].to_numpy(), return_index=True)
    return reader, Rows.joined(parts), rejections[0].take(firsts)


def _as_batch(stream: Stream, records: Sequence[Record]) -> TextBatch:
    """A row's position is its key, or else stands for its entity and time, so a changed row finds its old self."""
    columns = list(zip(*records, strict=True)) or [()] * len(stream.kinds)
    arrays = [_as_array(cells, kind) for cells, kind in zip(columns, stream.kinds.values(), strict=True)]
    batch = text_batch(pa.table(arrays, names=list(stream.kinds)), np.arange(len(records), dtype=np.int64))
    spelled = dict(zip(stream.kinds, batch.cells.column_names, strict=True))
    if len(stream.key) == 1 and pa.types.is_int64((keys := arrays[list(spelled).index(stream.key[0])]).type):
        positions = keys.fill_null(0).to_numpy()[batch.positions]
    else:
        identity = [batch.column(spelled[name]).fill_null("") for name in stream.key or stream.identity]
        positions = fingerprints(pc.binary_join_element_wise(*identity, "\n"))
    return TextBatch(batch.cells.drop_columns([spelled[name] for name in stream.helpers]), positions)


def _as_array(cells: Sequence[Any], kind: ColumnKind) -> pa.Array:
    try:
        array = pa.array(cells)
    except pa.ArrowException, OverflowError, TypeError:
        # A SQLite column may mix types.
        return pa.array([value_text(cell) for cell in cells], pa.string())
    is_utc = kind == "zoned" and pa.types.is_timestamp(array.type)
    return array.cast(pa.timestamp("us", "UTC")) if is_utc else array
