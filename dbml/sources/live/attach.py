"""Starts following a source: understands it, checks a sample, stores the definition and reads the history."""

import os
import re
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.database.session import Session
from dbml.database.stored_settings import store_settings
from dbml.database.urls import storable_url
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.schedules.runs import update_runs
from dbml.sources.database_zone import adopt_zone
from dbml.sources.default_process import Choice, Names, choose_process, plain_choice
from dbml.sources.dry_run import scratch_like
from dbml.sources.inputs import blamed_on
from dbml.sources.live import access, log_rows, measure_rows
from dbml.sources.live.definition import Attachment, AttachOptions
from dbml.sources.live.describe import describe_source
from dbml.sources.live.lists import Lists, read_lists, store_lists
from dbml.sources.live.registry import Stored, register, stored_attachments
from dbml.sources.live.row_ranges import Record, TableReader
from dbml.sources.live.sync import Reading
from dbml.sources.live.trial import describe_result, try_log, try_measures
from dbml.sources.load import checked_options, count_rejections
from dbml.sources.measures.coverage import read_coverage
from dbml.sources.measures.store import remove_source
from dbml.sources.options import LoadOptions
from dbml.sources.reports import LoadReport, SourceReport
from dbml.sources.store import store_rejections
from dbml.times import now_ms

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
SAMPLE_ROWS = 10_000
MOST_SLICE_ROWS = 1_000_000
READ_AGAIN = "The options have changed, so the rows still in the source were read again."


def attach(database: Database, name: str, options: AttachOptions | None = None, *, dry_run: bool = False) -> LoadReport:
    """Follow a table or a preset as `name`. Attaching a name again with other options reads its rows again.

    A dry run reports on the source's oldest rows, and writes nothing.
    """
    options = _checked(name, options or AttachOptions())
    url = _source_url(name, options)
    if not url and database.is_new_file:
        raise DbmlError(f"{database.name} does not exist yet. Name the table's database with --db or --source-url.")
    seconds = options.timeout.total_seconds()
    with access.reading_source(database, url, seconds, is_long=True) as session:
        attachment, notes = describe_source(session, name, options, url and storable_url(url))
        lists = read_lists(session, attachment)
        table = attachment.table
        sample = TableReader(session.connection, table).oldest(SAMPLE_ROWS) if table else []
    source = SourceReport(name, attachment.label, notes=notes + lists.warnings)
    with blamed_on(attachment.label):
        if attachment.measures:
            attachment = replace(attachment, measures=try_measures(attachment.measures, sample, source))
        if attachment.log:
            log, events = try_log(attachment.log, sample, source, is_preset=attachment.is_preset)
            if log.process and not options.process:
                choice = _default_process(database, name, events)
                log = replace(log, process=choice.process)
                source.notes.append(choice.note)
            attachment = replace(attachment, log=log)
    if url and url.password and url.password != os.environ.get(access.password_variable(name)):
        source.notes.append(
            f"The password is not stored. Give it to later commands as {access.password_variable(name)}, "
            "or through the driver's own store, such as ~/.pgpass."
        )
    report = LoadReport([source], is_dry_run=dry_run)
    if dry_run:
        with scratch_like(database) as scratch:
            _try_out(scratch, attachment, sample, lists, report)
    else:
        _follow(database, attachment, url, lists, report)
    return report


def _checked(name: str, options: AttachOptions) -> AttachOptions:
    if not NAME.fullmatch(name):
        raise DbmlError(
            f"Cannot attach as {name[:60]!r}. Choose a name of up to 40 letters, digits, _ and -, and give the "
            "table's own with --table."
        )
    if not 1 <= options.slice_rows <= MOST_SLICE_ROWS:
        raise DbmlError(f"--slice-rows takes a number from 1 to {MOST_SLICE_ROWS:,}.")
    checked = checked_options(LoadOptions(process=options.process, timezone=options.timezone))
    return replace(options, process=checked.process)


def _source_url(name: str, options: AttachOptions) -> URL | None:
    if not options.source_url:
        return None
    url = access.parse_source_url(options.source_url)
    return url if url.password else url.set(password=os.environ.get(access.password_variable(name)))


def _default_process(database: Database, name: str, events: pa.Table) -> Choice:
    """A table whose export was loaded carries on that export's process."""
    # A dry run needs no schema.
    with suppress(DbmlError), database.reading() as session:
        return choose_process(session, Names(name, name), events, files_only=True)
    return plain_choice(name)


def _try_out(scratch: Database, attachment: Attachment, sample: list[Record], lists: Lists, report: LoadReport) -> None:
    migrate(scratch)
    with scratch.writing() as session:
        stored = _register(session, attachment, lists, report)
        if measures := attachment.measures:
            store_rejections(session, stored.source_key, measure_rows.decode(measures, sample).rejections)
        if log := attachment.log:
            rows = log_rows.decode(log, sample, session.dialect, is_remote=True).rows
            log_rows.store(session, stored.source_key, log, rows, now_ms())
    if sample and (len(sample) == SAMPLE_ROWS or attachment.measures):
        report.sources[0].notes.append(f"Only the oldest {len(sample):,} rows were tried.")
    _finish(scratch, stored, report)


def _follow(database: Database, attachment: Attachment, url: URL | None, lists: Lists, report: LoadReport) -> None:
    if database.is_new_file:
        migrate(database)
    with database.reading() as session:
        earlier = stored_attachments(session).get(attachment.name)
    if earlier and earlier.attachment.log and not attachment.log:
        raise DbmlError(f"{attachment.name} is the name of an attached log. Choose another for this table.")
    if earlier and _is_about_entities(earlier.attachment) != _is_about_entities(attachment):
        raise DbmlError(f"{attachment.name} is attached as another kind. Choose another name, or detach --forget it.")
    # The earlier definition, if it understood the rows differently.
    old = earlier.attachment if earlier and _meaning(earlier.attachment) != _meaning(attachment) else None
    outdated = _rows_still_there(database, old, url) if old else None
    if old and old.table:
        report.sources[0].notes.append(READ_AGAIN)
    with database.writing() as session:
        if earlier and old and "entities" in old.lists:
            remove_source(session, earlier.source_key)
        stored = _register(session, attachment, lists, report)
        if outdated is not None and old and old.measures:
            measure_rows.withdraw(session, stored.source_key, old.measures.kind, outdated)
        elif outdated is not None:
            session.clear("dbml_work_live_rows")
            session.insert("dbml_work_live_rows", outdated)
            session.run("attach/registry#unread", source_key=stored.source_key)
    Reading(database, stored, url, now_ms(), is_long=True).finish(report.sources[0])
    _finish(database, stored, report)


def _meaning(attachment: Attachment) -> object:
    """What decides a row's key and events, without the options that only say how fast changes are found."""
    log = attachment.log
    if _is_about_entities(attachment):
        measures = attachment.measures and replace(attachment.measures, slice_rows=0)
        # Another --where only brings or retires entities, and must not cost the others their attributes' history.
        return measures or (attachment.label, attachment.columns, attachment.decimal)
    return bool(attachment.source_url), log and replace(log, order="", places=None, changed_at=None, slice_rows=0)


def _is_about_entities(attachment: Attachment) -> bool:
    return bool(attachment.measures) or "entities" in attachment.lists


def _rows_still_there(database: Database, earlier: Attachment, url: URL | None) -> pa.Table | None:
    """Only rows that can be read again may be withdrawn: those that the source has purged stay as they are.

    If the table has changed under the old definition, rows that keep their key are still replaced, not doubled.
    """
    with (
        suppress(DbmlError, DBAPIError),
        access.reading_source(database, url, earlier.timeout_seconds, is_long=True) as source,
    ):
        if measures := earlier.measures:
            return measure_rows.identify(measures, TableReader(source.connection, measures).everything())
        if log := earlier.log:
            return pa.concat_tables(
                log_rows.identify(log, records, source.dialect, is_remote=bool(earlier.source_url))
                for records in TableReader(source.connection, log).everything()
            )
    return None


def _register(session: Session, attachment: Attachment, lists: Lists, report: LoadReport) -> Stored:
    """Lists that cannot be stored refuse the attachment."""
    # A preset's fixed zone says how its times are written, not where its users are.
    is_users_zone = not attachment.is_preset or attachment.timezone != "UTC"
    store_settings(session, attachment.timezone if is_users_zone else None)
    stored = register(session, attachment)
    if attachment.timezone and is_users_zone and attachment.table:
        report.notes += adopt_zone(session, attachment.timezone, set())
    store_lists(session, attachment, stored.source_key, lists, report.sources[0], report.is_dry_run)
    return stored


def _finish(database: Database, stored: Stored, report: LoadReport) -> None:
    with database.writing() as session:
        report.case_count = refresh_changed(session)
        update_runs(session)
        if stored.attachment.log:
            describe_result(session, stored.source_key, report)
        elif _is_about_entities(stored.attachment):
            (source,) = report.sources
            count_rejections(session, stored.source_key, source)
            report.notes += read_coverage(session).notes()
            if stored.attachment.measures and not report.is_dry_run:
                source.row_count = source.rejected_count + session.value(
                    "attach/registry#measure_count", source_key=stored.source_key
                )
