"""Starts following a source: understands it, checks a sample, stores the definition and reads the history."""

import os
import re
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.database.session import Session
from dbml.database.stored_settings import store_settings
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.schedules.runs import update_runs
from dbml.sources.default_process import Choice, Names, choose_process, plain_choice
from dbml.sources.dry_run import scratch_like
from dbml.sources.inputs import blamed_on
from dbml.sources.live import access, remote, streams
from dbml.sources.live.definition import Attachment, AttachOptions, Log
from dbml.sources.live.describe import describe_source
from dbml.sources.live.lists import Lists, read_lists, store_lists, warnings_in
from dbml.sources.live.registry import Stored, register, stored_attachments
from dbml.sources.live.report import check_sample, describe_result, describe_sample
from dbml.sources.live.sync import Batch, Reading, apply_batch
from dbml.sources.load import checked_options, count_rejections
from dbml.sources.measures.coverage import read_coverage
from dbml.sources.measures.store import remove_source
from dbml.sources.options import LoadOptions
from dbml.sources.reports import LoadReport, SourceReport
from dbml.sources.store import store_rejections
from dbml.sources.times import TimeReader
from dbml.times import find_zone, now_ms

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
        attachment, notes = describe_source(session, name, options, url and access.without_secrets(url))
        log = sample = None
        if attachment.log:
            with blamed_on(attachment.label):
                log, sample = remote.read_first(session, attachment.log, SAMPLE_ROWS, in_sql=not url)
            attachment = replace(attachment, log=log)
        lists = read_lists(session, attachment.lists)
        source = SourceReport(name, attachment.label, notes=notes + warnings_in(lists))
        if attachment.stream:
            with blamed_on(attachment.label):
                stream, sample = streams.try_sample(session, attachment.stream, SAMPLE_ROWS, source)
            attachment = replace(attachment, stream=stream)
    if log and sample is not None:
        describe_sample(log, sample, source)
        check_sample(log, sample, source, is_local=not url)
        if log.process and not options.process:
            choice = _default_process(database, name, log, sample)
            attachment = replace(attachment, log=replace(log, process=choice.process))
            source.notes.append(choice.note)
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


def _default_process(database: Database, name: str, log: Log, sample: pa.Table) -> Choice:
    """A table whose export was loaded carries on that export's process."""
    local_times = sample["start_ms"].combine_chunks().cast(pa.timestamp("ms")).cast(pa.string())
    in_utc = TimeReader(find_zone(log.timezone or "UTC")).read(local_times).ms
    occurred_ms = pc.if_else(sample["start_repeat_ms"].is_null(), in_utc, sample["start_ms"])
    events = sample.select(["case_id", "activity"]).append_column("occurred_ms", occurred_ms)
    # A dry run needs no schema.
    with suppress(DbmlError), database.reading() as session:
        return choose_process(session, Names(name, name), events, files_only=True)
    return plain_choice(name)


def _try_out(
    scratch: Database, attachment: Attachment, sample: pa.Table | None, lists: Lists, report: LoadReport
) -> None:
    migrate(scratch)
    with scratch.writing() as session:
        stored = _register(session, attachment, lists, report)
        progress = session.row("attach/registry#progress", source_key=stored.source_key)
        if attachment.stream and sample is not None:
            store_rejections(session, stored.source_key, sample)
            report.sources[0].notes.append(f"At most {SAMPLE_ROWS:,} rows were tried.")
    if progress and sample is not None:
        places = dict.fromkeys(["newest_from", "near_from", "far_from"], 0)
        plan = {"source_key": stored.source_key, "read_number": progress.read_number, "now_ms": now_ms(), **places}
        apply_batch(scratch, Batch(plan, sample))
        if len(sample) == SAMPLE_ROWS:
            report.sources[0].notes.append(f"Only the oldest {SAMPLE_ROWS:,} rows were tried.")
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
    positions = _positions_still_there(database, old, url) if old and old.stream else None
    outdated = _keys_still_there(database, old, url) if old and old.log else None
    if old and (old.stream or old.log):
        report.sources[0].notes.append(READ_AGAIN)
    with database.writing() as session:
        if earlier and old and old.stream and positions is not None:
            streams.withdraw(session, old.stream, earlier.source_key, positions)
        if earlier and old and "entities" in old.lists:
            remove_source(session, earlier.source_key)
        stored = _register(session, attachment, lists, report)
        if outdated is not None:
            session.clear("dbml_work_live_rows")
            session.insert("dbml_work_live_rows", outdated)
            session.run("attach/registry#unread", source_key=stored.source_key)
    Reading(database, stored, url, now_ms(), is_long=True).finish(report.sources[0])
    _finish(database, stored, report)


def _meaning(attachment: Attachment) -> object:
    """What decides a row's key and events, without the options that only say how fast changes are found."""
    log = attachment.log
    if _is_about_entities(attachment):
        stream = attachment.stream and replace(attachment.stream, slice_rows=0)
        # Another --where only brings or retires entities, and must not cost the others their attributes' history.
        return stream or (attachment.label, attachment.columns, attachment.decimal)
    return bool(attachment.source_url), log and replace(log, order="", places=None, changed_at=None, slice_rows=0)


def _is_about_entities(attachment: Attachment) -> bool:
    return bool(attachment.stream) or "entities" in attachment.lists


def _positions_still_there(database: Database, earlier: Attachment, url: URL | None) -> pa.Table | None:
    """As `_keys_still_there`, for measures, signals and incidents."""
    with (
        suppress(DbmlError, DBAPIError),
        access.reading_source(database, url, earlier.timeout_seconds, is_long=True) as session,
    ):
        return earlier.stream and streams.read_positions(session, earlier.stream)
    return None


def _keys_still_there(database: Database, earlier: Attachment, url: URL | None) -> pa.Table | None:
    """Only rows that can be read again may be withdrawn: those that the source has purged stay as they are."""
    try:
        with access.reading_source(database, url, earlier.timeout_seconds, is_long=True) as session:
            return remote.read_keys(session, earlier.log, in_sql=not earlier.source_url) if earlier.log else None
    except DbmlError, DBAPIError:
        # The table has changed under the old definition. Rows that keep their key are still replaced, not doubled.
        return None


def _register(session: Session, attachment: Attachment, lists: Lists, report: LoadReport) -> Stored:
    """Lists that cannot be stored refuse the attachment."""
    # A preset's fixed zone says how its times are written, not where its users are.
    is_users_zone = not attachment.is_preset or attachment.timezone != "UTC"
    store_settings(session, attachment.timezone if is_users_zone else None)
    stored = register(session, attachment)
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
            if stored.attachment.stream and not report.is_dry_run:
                source.row_count = source.rejected_count + session.value(
                    "attach/streams#row_count", source_key=stored.source_key
                )
