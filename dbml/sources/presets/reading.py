"""Takes a source through its preset, and then through the decoder of every log."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from dbml.cluster.executor import read_ahead
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.sources.columns import missing_field_notes
from dbml.sources.events import EventBatch, EventReader
from dbml.sources.files.json_lines import Document, json_batches
from dbml.sources.files.text import TextBatch, TextTable
from dbml.sources.options import LoadOptions
from dbml.sources.presets.links import store_links
from dbml.sources.presets.preset import Preset
from dbml.sources.presets.run_spans import RunSpans
from dbml.sources.presets.run_tree import PARENT_COLUMNS, under_roots
from dbml.sources.presets.translation import Translation
from dbml.sources.rejections import NO_REJECTIONS
from dbml.sources.shapes import replaced
from dbml.sources.statuses import COMPLETE
from dbml.sources.store import EventWriter


class PresetReading:
    """`open_again` gives the same source from its start, for as long as it is iterated."""

    def __init__(
        self, session: Session, preset: Preset, table: TextTable, open_again: Callable[[], Iterable[TextTable]] = tuple
    ) -> None:
        self.session, self.preset, self.table, self.open_again = session, preset, table, open_again
        self.translation = Translation(preset)
        self.reader = self._reader([])

    def batches(self) -> Iterator[EventBatch]:
        batches = self.translation.batches(_source_batches(self.preset, self.table))
        if (first := next(batches, None)) is None:
            return
        names = first.cells.column_names
        self.reader, batches = self._reader(names + ["activity"] * self.preset.has_parents), chain([first], batches)
        if self.preset.has_parents:
            understood = self.reader.read_rows(under_roots(self.session, batch) for batch in batches)
        else:
            understood = read_ahead(self.reader.read_rows(batches))
        if not self.preset.has_run_ids and "case_id" not in self.preset.options.columns:
            spans = RunSpans(self.session, (rows for rows, _ in self._reader(names).read_rows(self._read_again())))
            understood = _with_run_names(understood, spans)
        for rows, rejections in understood:
            # One row of the source may have given two.
            firsts = np.unique(rejections["position"].to_numpy(), return_index=True)[1]
            yield EventBatch(self.reader.events(rows), rejections.take(firsts))

    def finish(self) -> list[str]:
        """Stores the dependencies that the preset found, and returns the notes for the report."""
        self.preset.finish(self.session)
        notes = [note for note in self.reader.notes() if note not in missing_field_notes(self.reader.fields)]
        return self.translation.notes() + store_links(self.session, self.preset) + notes

    def _reader(self, names: list[str]) -> EventReader:
        options = self.translation.reading_options(names)
        event_types = {**self.session.settings.event_types, **options.statuses}
        return EventReader(options, self.preset.zone, event_types, "", self.table.decimal, self._read_again)

    def _read_again(self) -> Iterator[TextBatch]:
        preset = type(self.preset)(self.preset.path, self.preset.options, self.preset.zone)
        for table in self.open_again():
            for batch in Translation(preset).batches(_source_batches(preset, table)):
                yield batch.without(PARENT_COLUMNS)


def store_documents(
    session: Session, source_key: int, preset: type[Preset], documents: Iterable[Document], first_position: int
) -> None:
    """Add JSON objects that came in no file to a source, inside a writing transaction."""
    items = ((position, document, "") for position, document in enumerate(documents, first_position))
    table = TextTable("JSON", iter(()), documents=items)
    reading = PresetReading(session, preset(Path(), LoadOptions(), stored_zone(session)), table)
    writer = EventWriter(session, source_key)
    for batch in reading.batches():
        writer.write(batch)
    reading.finish()


def _source_batches(preset: Preset, table: TextTable) -> Iterator[TextBatch]:
    return json_batches(table.documents, preset.records) if table.documents else table.batches


def _with_run_names(
    understood: Iterable[tuple[pa.Table, pa.Table]], spans: RunSpans
) -> Iterator[tuple[pa.Table, pa.Table]]:
    def named(rows: pa.Table) -> pa.Table:
        return replaced(rows, **spans.named(rows, rows["status"].to_numpy() == COMPLETE))

    of_open_runs = []
    for rows, rejections in understood:
        are_spanned = spans.are_spanned(rows)
        of_open_runs.append(rows.filter(~are_spanned))
        yield named(rows.filter(are_spanned)), rejections
    yield named(pa.concat_tables(of_open_runs)), NO_REJECTIONS
