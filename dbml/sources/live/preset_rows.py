"""Takes the rows of a known system's table through the preset that its exports go through."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.session import Session
from dbml.sources.files.text import flags, text_batch
from dbml.sources.live.definition import Log
from dbml.sources.live.row_ranges import Record
from dbml.sources.options import LoadOptions
from dbml.sources.presets.cells import Cells, is_any, joined
from dbml.sources.presets.finding import all_presets
from dbml.sources.presets.run_spans import RunSpans
from dbml.sources.presets.translation import Translation
from dbml.sources.shapes import replaced
from dbml.sources.times import NO_TIME
from dbml.times import find_zone


def translated(log: Log, records: Sequence[Record]) -> tuple[Log, Sequence[Record]]:
    """The log and its rows, as if the table had dbml's own columns. Any other log stays as it is."""
    if not log.preset:
        return log, records
    options = LoadOptions("events", log.columns, log.process, date_order=log.date_order, statuses=log.statuses)
    translation = Translation(all_presets()[log.preset](Path(), options, find_zone(log.timezone or "UTC")))
    columns = list(zip(*(record.cells for record in records), strict=True)) or [()] * len(log.selected)
    source = pa.table([pa.array(cells, pa.string()) for cells in columns], names=log.selected)
    (batch,) = translation.batches([text_batch(source, np.arange(len(records), dtype=np.int64))])
    cells, names = Cells(batch), batch.cells.column_names
    first_time = pc.coalesce(cells["started_at"], joined(cells["ended_at"], cells["status"], by=" "))
    keys = joined(cells["process"], cells["case_id"], cells["activity"], first_time.fill_null(""), by=" ")
    reading = translation.reading_options(names).columns
    own = replace(
        log,
        preset=None,
        kinds=dict.fromkeys([*names, "row_key"], "text"),
        columns=dict(reading),
        key=["row_key"],
        fields={name: [name] for name in names if name in reading},
        attributes=[name for name in names if name not in reading],
    )
    rows = zip(*batch.cells.to_pydict().values(), keys.to_pylist(), strict=True)
    return own, [Record(records[position].place, row) for position, row in zip(batch.positions, rows, strict=True)]


def with_run_names(session: Session, log: Log, rows: pa.Table) -> pa.Table:
    """Where the system gives runs no id. `rows` are those of dbml_work_live_rows."""
    if not log.preset or all_presets()[log.preset].has_run_ids or "case_id" in log.columns:
        return rows
    is_usable = flags(rows["fault"].combine_chunks().is_null())
    usable, times = rows.filter(is_usable), ("start_ms", "end_ms")
    timed = replaced(usable, **{time: usable[f"ordered_{time}"].fill_null(NO_TIME) for time in times})
    named = RunSpans(session, [timed]).named(timed, is_any(usable["meaning"].combine_chunks(), "complete"))
    for time in times:
        # Times that were brought within their run move, in either pass of a repeated hour.
        shift = named[time] - timed[time].to_numpy()
        named |= {name: pc.add(usable[name], shift) for name in (time, f"ordered_{time}")}
    return pa.concat_tables([replaced(usable, **named), rows.filter(~is_usable)])
