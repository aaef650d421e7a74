"""Stores files or tables in one transaction, and refreshes the views."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from dbml.database.connection import Database
from dbml.database.ddl import NAME_LENGTH
from dbml.database.schema import migrate
from dbml.database.session import Session
from dbml.database.stored_settings import store_settings, stored_zone
from dbml.errors import DbmlError
from dbml.history.backlog import prepare_batches, refresh_in_batches
from dbml.history.refresh import refresh_changed
from dbml.schedules.runs import update_runs
from dbml.sources.database_zone import adopt_zone, sources_in_utc
from dbml.sources.dry_run import scratch_like
from dbml.sources.event_kind import EVENTS, status_advice
from dbml.sources.files.text import TextTable
from dbml.sources.inputs import Input, blamed_on, file_input, table_input
from dbml.sources.kind import Kind, Loading
from dbml.sources.measures.kinds import ENTITY_KINDS
from dbml.sources.options import LoadOptions
from dbml.sources.presets.finding import files_in, name_of, preset_columns, recognise
from dbml.sources.reports import LoadReport, Rejection, SourceReport
from dbml.sources.schedule_kinds import SCHEDULE_KINDS
from dbml.times import find_zone, now_ms

KINDS: dict[str, Kind] = {"events": EVENTS, **SCHEDULE_KINDS, **ENTITY_KINDS}

# Gets a source's name and the share of it that is done; then REFRESHING, with 0 and 1.
Progress = Callable[[str, float], None]
REFRESHING = "Refreshing"
# A table of more rows than this, none of them usable, was misunderstood, and is refused. So is any such file.
MAX_ALL_REJECTED_ROWS = 10
SHOWN_RAW_CHARACTERS = 200


def load_files(
    database: Database,
    paths: Iterable[str | Path],
    options: LoadOptions | None = None,
    *,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> LoadReport:
    """Load all the files or none. A dry run reports the same, and writes nothing."""
    options = checked_options(options)
    names = {
        *KINDS[options.kind].column_names,
        *(preset_columns() if options.kind == "events" else ()),
        *(part for column in options.columns.values() for part in column.split("+")),
    }
    inputs = [file_input(file, names - {""}, options) for path in paths for file in files_in(Path(path))]
    return _load(database, inputs, options, dry_run, progress)


def load_table(
    database: Database,
    table: pa.Table | pd.DataFrame,
    name: str,
    options: LoadOptions | None = None,
    *,
    dry_run: bool = False,
) -> LoadReport:
    """Load rows from memory as if they were a file called `name`."""
    return _load(database, [table_input(table, name)], checked_options(options), dry_run, None)


def checked_options(options: LoadOptions | None) -> LoadOptions:
    options = options or LoadOptions()
    if options.kind not in KINDS:
        raise DbmlError(f"There is no kind {options.kind!r}. Give --kind one of {', '.join(KINDS)}.")
    if options.process is not None and not 0 < len(options.process.strip()) <= NAME_LENGTH:
        raise DbmlError(f"--process needs a name of 1 to {NAME_LENGTH} characters.")
    if options.preset and options.kind != "events":
        raise DbmlError(f"A preset reads logs, and not {options.kind}. Leave out --preset or --kind.")
    if options.timezone:
        find_zone(options.timezone)
    return dataclasses.replace(options, process=options.process and options.process.strip())


def _load(
    database: Database, inputs: Sequence[Input], options: LoadOptions, dry_run: bool, progress: Progress | None
) -> LoadReport:
    with scratch_like(database) if dry_run else nullcontext(database) as target:
        return _write(target, inputs, options, dry_run, progress or (lambda *_: None))


def _write(
    database: Database, inputs: Sequence[Input], options: LoadOptions, is_dry_run: bool, progress: Progress
) -> LoadReport:
    if database.is_new_file:
        migrate(database)
    report = LoadReport(is_dry_run=is_dry_run)
    with database.writing() as session:
        store_settings(session, options.timezone)
        stored_keys, in_utc = [], set(sources_in_utc(session))
        shared: dict[str, Any] = {}
        for source in inputs:
            with blamed_on(source.name):
                on_progress = partial(progress, source.name)
                source_key, source_report = _store(session, source, options, is_dry_run, on_progress, shared)
            report.sources.append(source_report)
            stored_keys += [source_key] * (source_report.outcome != "unchanged")
        if options.timezone and options.kind not in SCHEDULE_KINDS and not is_dry_run:
            report.notes += adopt_zone(session, options.timezone, in_utc if options.kind == "events" else set())
        # SQLite's refresh sorts in this process, and can use the memory that reading no longer needs.
        pa.default_memory_pool().release_unused()
        progress(REFRESHING, 0)
        # Where --closed cases end is settled after their refresh, so the rows must not be committed before it.
        in_batches = not options.closed and prepare_batches(session)
        if not in_batches:
            report.case_count = refresh_changed(session)
            _finish(session, KINDS[options.kind], stored_keys, report)
    if in_batches:
        report.case_count = refresh_in_batches(database)
        with database.writing() as session:
            report.case_count += refresh_changed(session)
            _finish(session, KINDS[options.kind], stored_keys, report)
    progress(REFRESHING, 1)
    return report


def _finish(session: Session, kind: Kind, stored_keys: list[int], report: LoadReport) -> None:
    if stored_keys:
        kind.finish(session, stored_keys, report)
    update_runs(session)


def _store(
    session: Session,
    source: Input,
    options: LoadOptions,
    is_dry_run: bool,
    on_progress: Callable[[float], None],
    shared: dict[str, Any],
) -> tuple[int, SourceReport]:
    kind = KINDS[options.kind]
    zone = find_zone(options.timezone) if options.timezone else stored_zone(session)
    in_force = {**vars(options), "columns": dict(options.columns), "timezone": zone.key, "sheet": None}
    in_force["event_types"] = {**session.settings.event_types, **options.statuses}
    del in_force["statuses"], in_force["preset"]

    def open_again() -> Iterator[TextTable]:
        with source.open() as again:
            yield again

    on_progress(0)
    with source.open(on_progress) as opened:
        system, table = recognise(opened, options) if kind is EVENTS else (None, opened)
        report, preset = SourceReport(source.name, table.format, preset=name_of(system) if system else None), None
        if system and not system.is_plain:
            preset, in_force["preset"] = system(source.path or Path(source.name), options, zone, shared), report.preset
        # Naming the zone that was assumed changes no row.
        same_options = [json.dumps(in_force | more, sort_keys=True) for more in ({}, {"is_zone_given": True})]
        content_hash = hashlib.sha256((source.content_hash + table.part).encode()).hexdigest()
        earlier = session.row("sources/sources#find", content_hash=content_hash, kind=options.kind)
        if earlier and earlier.options in same_options:
            report.outcome, report.row_count = "unchanged", earlier.row_count
            return earlier.source_key, report
        if earlier:
            report.outcome = "replaced"
            kind.remove(session, earlier.source_key)
            session.run("sources/sources#remove", source_key=earlier.source_key)
        source_key = earlier.source_key if earlier else session.value("sources/sources#next_key")
        known_ms = earlier.loaded_ms if earlier else now_ms()
        session.run(
            "sources/sources#add",
            source_key=source_key,
            name=source.name,
            kind=options.kind,
            content_hash=content_hash,
            options=same_options[bool(options.timezone)],
            loaded_ms=known_ms,
        )
        loading = Loading(
            session, source_key, table, options, zone, source.names, open_again, report, is_dry_run, known_ms
        )
        kind.store(dataclasses.replace(loading, preset=preset, path=source.path))
    report.notes[:0] = table.notes
    session.run("sources/sources#set_row_count", source_key=source_key, row_count=report.row_count)
    count_rejections(session, source_key, report)
    _refuse_misunderstood(report)
    if options.closed and not is_dry_run:
        _refuse_broken_cases(report)
    return source_key, report


def count_rejections(session: Session, source_key: int, report: SourceReport) -> None:
    report.rejections = [
        Rejection(row.reason, row.row_count, row.position, (row.raw_text or "")[:SHOWN_RAW_CHARACTERS])
        for row in session.rows("sources/summary#rejections", source_key=source_key)
    ]
    report.rejected_count = sum(rejection.row_count for rejection in report.rejections)


def _refuse_misunderstood(report: SourceReport) -> None:
    is_all_lost = report.preset and report.rejected_count and not report.event_count
    if is_all_lost or report.rejected_count >= report.row_count > 0:
        first = report.rejections[0]
        columns = ", ".join(f"{field}={column}" for field, column in report.fields.items())
        advice = status_advice(report) or f"Check the columns ({columns}); --map picks others."
        raise DbmlError(f"no row can be used. Row {first.position}: {first.reason} ({first.raw_text}). {advice}")


def _refuse_broken_cases(report: SourceReport) -> None:
    """A past case that lost its last or its failed step would pass for a short, good run."""
    if "case_id" in report.fields and any(rejection.reason == "unknown status" for rejection in report.rejections):
        raise DbmlError(f"--closed would end cases with rows missing. {status_advice(report)}")
