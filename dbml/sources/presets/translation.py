"""Runs a preset over a source's batches, and gives batches of dbml's own columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.columns import EVENT_ALIASES, STEP_ALIASES, match_columns
from dbml.sources.files.text import TextBatch, flags
from dbml.sources.options import LoadOptions
from dbml.sources.presets.cells import Cells, choose, has, is_any, matches
from dbml.sources.presets.preset import NO_RUN_ID, Preset

# What query tools print around their rows.
DECORATION = r"^(--+|\(\d+ rows?( affected)?\)|\d+ rows? selected\.|Completion time: .*|Changed database context.*)$"


class Translation:
    """Afterwards, `row_count` and `notes()` tell of the source's own rows."""

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        self.row_count = self.unused_count = 0

    def batches(self, batches: Iterable[TextBatch]) -> Iterator[TextBatch]:
        for batch in self._regrouped(map(_undecorated, batches)):
            self.row_count += len(batch.positions) + len(batch.malformed)
            if not (tables := self.preset.rows(Cells(batch)) if batch.cells.num_columns else []):
                tables = [Cells(batch).rows(np.zeros(len(batch.positions), np.bool_), process=None, case_id=None)]
                if not batch.malformed:
                    self.unused_count += len(batch.positions)
                    continue
            rows = pa.concat_tables(tables, promote_options="default").sort_by("position")
            positions = rows["position"].to_numpy()
            self.unused_count += int((~np.isin(batch.positions, positions)).sum())
            columns = {name: rows[name].combine_chunks() for name in rows.column_names[1:]}
            columns |= self._mapped(batch, positions, columns)
            yield TextBatch(pa.table(self._completed(columns, len(rows))), positions, batch.malformed)

    def reading_options(self, names: Iterable[str]) -> LoadOptions:
        """For the batches that this gives, whose columns are `names`: nothing about them is left to be guessed."""
        names = set(names)
        fields = EVENT_ALIASES if "occurred_at" in names else STEP_ALIASES
        columns = {field: field if field in names else "" for field in fields}
        if "duration" in columns:
            unit = self.preset.options.columns.get("duration", "").partition(":")[2] or self.preset.duration_unit
            columns["duration"] = f"duration:{unit}"
        return replace(self.preset.options, columns=columns)

    def notes(self) -> list[str]:
        unused = f"Rows that are no run or step, or that never started, and were left out: {self.unused_count:,}."
        return [*dict.fromkeys(self.preset.notes), *[unused] * bool(self.unused_count)]

    def _regrouped(self, batches: Iterator[TextBatch]) -> Iterator[TextBatch]:
        held: TextBatch | None = None
        for batch in batches:
            cells, positions = batch.cells, batch.positions
            if held is not None:
                keys = self.preset.together(Cells(held))
                others = np.flatnonzero(~flags(pc.equal(keys, keys[-1]))) if keys else [len(held.positions) - 1]
                cut = others[-1] + 1 if len(others) else 0
                yield TextBatch(held.cells[:cut], held.positions[:cut], held.malformed)
                if cut < len(held.positions):
                    cells = pa.concat_tables([held.cells[cut:], batch.cells], promote_options="default")
                    positions = np.append(held.positions[cut:], positions)
            held = TextBatch(cells, positions, batch.malformed)
        if held is not None:
            yield held

    def _mapped(self, batch: TextBatch, positions: np.ndarray, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """The user's --map wins. A run's own row still names no step."""
        mapped = {
            field: column.partition(":")[0] if field == "duration" else column
            for field, column in self.preset.options.columns.items()
        }
        if not mapped or not len(batch.positions):
            return {}
        aliases = EVENT_ALIASES if "occurred_at" in columns else STEP_ALIASES
        fields = match_columns(batch.cells.column_names, aliases, dict.fromkeys(aliases, "") | mapped)
        sources = pc.index_in(pa.array(positions), pa.array(batch.positions))
        found = {field: fields.read(batch, field).take(sources) for field in mapped}
        is_step = has(columns["activity"]) if "activity" in columns else np.zeros(len(positions), np.bool_)
        if "activity" in found and "activity" in columns:
            found["activity"] = choose(is_step, found["activity"])
        if "status" in found:
            found["status"] = self.preset.meanings(found["status"], closes=~is_step)
        return found

    def _completed(self, columns: dict[str, pa.Array], size: int) -> dict[str, pa.Array]:
        if not self.preset.has_run_ids:
            columns.setdefault("case_id", pa.repeat(NO_RUN_ID, size))
        if process := self.preset.options.process if not self.preset.has_parents else None:
            columns["process"] = pa.repeat(process, size)
        if "occurred_at" in columns:
            return columns
        columns = dict.fromkeys(("started_at", "ended_at", "duration", "status"), pa.nulls(size, pa.string())) | columns
        # As a step, a success with no end is rejected. As a run, it would have taken no time.
        lacks_end = is_any(columns["status"], "case_end") & ~has(columns["ended_at"]) & ~has(columns["duration"])
        return columns | {"status": choose(lacks_end, "complete", columns["status"])}


def _undecorated(batch: TextBatch) -> TextBatch:
    """Without rulers, row counts and repeated headers."""
    if not batch.cells.num_columns:
        return batch
    header = batch.cells.column_names[0]
    first = batch.column(header)
    is_kept = ~(matches(first, DECORATION) | is_any(first, header))
    malformed = [row for row in batch.malformed if not re.match(DECORATION, row[1])]
    return TextBatch(batch.cells if is_kept.all() else batch.cells.filter(is_kept), batch.positions[is_kept], malformed)
