"""Loads a log: `--kind events`."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from dbml.cluster.executor import read_ahead
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.closed import note_closed_file
from dbml.sources.columns import EVENT_ALIASES, STEP_ALIASES, known_names, match_event_columns
from dbml.sources.default_process import choose_process, plain_choice
from dbml.sources.events import EventBatch, EventReader
from dbml.sources.files.text import TextBatch
from dbml.sources.guessing import guess_columns
from dbml.sources.kind import Kind, Loading
from dbml.sources.presets.preset import Preset
from dbml.sources.presets.reading import PresetReading
from dbml.sources.reports import LoadReport, SampleCase, SourceReport, Status
from dbml.sources.statuses import MEANINGS
from dbml.sources.store import EventWriter
from dbml.times import from_ms

DRY_RUN_CASES = 500
SHOWN_UNKNOWN_STATUSES = 5
NO_CASE_ENDS = (
    "No case in this log ever ends, so there is nothing to learn from yet. If these are past cases, load it with "
    '--closed. Otherwise name the last step in dbml.toml, as end_activities = ["NAME"], or log a case_end row.'
)


def describe(reader: EventReader, report: SourceReport, notes: list[str] | None = None) -> None:
    """Put how a source was understood into its report. `notes` stand in for the reader's."""
    report.row_count = reader.row_count
    report.fields = reader.fields.described()
    report.attributes = sorted(reader.attributes)
    report.statuses = [
        Status(text, reader.statuses.meaning(text), count) for text, count in reader.statuses.counts.most_common()
    ]
    report.assumed_timezone = reader.times.zone.key if reader.times.is_zone_assumed else None
    report.notes += reader.notes() if notes is None else notes
    if advice := status_advice(report):
        report.notes.append(advice)


def status_advice(report: SourceReport) -> str | None:
    unknown = [status.text[:40] for status in report.statuses if status.meaning is None][:SHOWN_UNKNOWN_STATUSES]
    if not unknown:
        return None
    field = "status" if "status" in report.fields else "event_type"
    return (
        f"Rows with these unknown statuses cannot be used: {', '.join(unknown)}. Run this again with "
        f"--status {shlex.quote(unknown[0] + '=MEANING')} for each, or map them under event_types in dbml.toml. "
        f"The meanings are {', '.join(MEANINGS)}. If the column is no status, give --map {field}= and no column."
    )


def _reader(loading: Loading, process: str) -> EventReader:
    event_types = {**loading.session.settings.event_types, **loading.options.statuses}
    return EventReader(loading.options, loading.zone, event_types, process, loading.table.decimal, loading.read_again)


def _default_process(loading: Loading, first_batches: list[TextBatch]) -> str:
    """The first rows are read once on trial, to compare them with what the database has."""
    trial = _reader(loading, loading.names.own if loading.names else loading.report.name)
    if loading.options.process or not first_batches or trial.has_process(first_batches[0]):
        return trial.default_process
    choice = plain_choice(trial.default_process)
    if loading.names:
        sample = pa.concat_tables(batch.events for batch in trial.read(first_batches))
        choice = choose_process(loading.session, loading.names, sample)
    loading.report.notes.append(choice.note)
    return choice.process


def _with_guessed_columns(loading: Loading, first: TextBatch) -> Loading:
    """Where the headers do not name the fields, a dry run shows a guess. Only the user can make it the reading."""
    options = loading.options
    try:
        match_event_columns(first.cells.column_names, options.columns, first.repeats is not None)
    except DbmlError as error:
        if str(error).startswith("--map") or not (guess := guess_columns(first, options.columns)):
            raise
        if options.process:
            guess.pop("process", None)
        options = replace(options, columns=guess)
        command = shlex.join(["dbml", "load", str(loading.path or loading.report.name), *options.as_arguments()])
        if not loading.is_dry_run:
            raise DbmlError(f"{error} By its values, try: {command} --dry-run") from None
        loading.report.notes.append(f"The columns are guessed from their values. If they are right, run: {command}")
    return replace(loading, options=options)


def _plain_batches(loading: Loading) -> Iterator[EventBatch]:
    first_batches = list(islice(loading.table.batches, 1))
    loading = _with_guessed_columns(loading, first_batches[0])
    reader = _reader(loading, _default_process(loading, first_batches))
    yield from read_ahead(reader.read(chain(first_batches, loading.table.batches)))
    describe(reader, loading.report)


def _preset_batches(loading: Loading, preset: Preset) -> Iterator[EventBatch]:
    reading = PresetReading(loading.session, preset, loading.table, loading.open_again)
    yield from reading.batches()
    describe(reading.reader, loading.report, reading.finish())
    loading.report.row_count = reading.translation.row_count
    loading.report.fields = {field: field for field in loading.report.fields} | dict(loading.options.columns)


def _store(loading: Loading) -> None:
    session = loading.session
    latest_times, sample = [], pa.array([], pa.string())
    writer = EventWriter(session, loading.source_key)
    for batch in _preset_batches(loading, loading.preset) if loading.preset else _plain_batches(loading):
        events = batch.events
        loading.report.event_count += events.num_rows
        if events.num_rows:
            latest_times.append(pc.max(events["occurred_ms"]).as_py())
        if loading.is_dry_run:
            sample = pa.concat_arrays([sample, events["case_id"].unique()]).unique()[:DRY_RUN_CASES]
            events = events.filter(pc.is_in(events["case_id"], sample))
        writer.write(batch._replace(events=events))
    session.run("sources/sources#queue_rejected", source_key=loading.source_key)
    if loading.options.closed and latest_times:
        note_closed_file(session, loading.source_key, max(latest_times))


def _finish(session: Session, source_keys: list[int], report: LoadReport) -> None:
    is_closed = any(session.value("sources/summary#is_closed", source_key=key) for key in source_keys)
    has_ended_case = any(session.value("sources/summary#has_ended_case", source_key=key) for key in source_keys)
    if report.case_count and not has_ended_case and not is_closed:
        report.notes.append(NO_CASE_ENDS)
    if report.is_dry_run:
        report.sample_cases = [
            SampleCase(row.process, row.case_id, row.state, from_ms(row.started_ms), row.net_seconds, row.event_count)
            for row in session.rows("sources/summary#sample_cases")
        ]


EVENTS = Kind(
    known_names(EVENT_ALIASES, STEP_ALIASES),
    _store,
    lambda session, source_key: session.run("sources/sources#remove_events", source_key=source_key),
    _finish,
)
