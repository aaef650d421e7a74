"""Stores what is attached, with the tables that let SQL read its statuses and its time zone."""

import string
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import pyarrow as pa
from pydantic import TypeAdapter

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import utc_offsets
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.sources.live.definition import Attachment, Log
from dbml.sources.live.job_statements import store_job_statements
from dbml.sources.measures.store import remove_source
from dbml.sources.statuses import StatusReader, plain_status
from dbml.times import find_zone, now_ms

SOURCE_KIND = "attached"
DEFINITIONS = TypeAdapter(Attachment)
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Stored:
    attachment: Attachment
    source_key: int
    is_followed: bool


@dataclass(frozen=True)
class Listing:
    name: str
    reads: str
    source_url: str | None
    is_followed: bool
    rejected_count: int
    last_read_at: datetime | None
    error: str | None


@dataclass(frozen=True)
class _Health:
    name: str
    rejected_count: int
    last_read_at: datetime | None
    error: str | None


def stored_attachments(session: Session) -> dict[str, Stored]:
    """By name, detached ones too."""
    stored = [
        Stored(DEFINITIONS.validate_json(row.definition), row.source_key, bool(row.is_followed))
        for row in session.rows("attach/registry#definitions")
    ]
    return {entry.attachment.name: entry for entry in stored}


def list_attachments(database: Database) -> list[Listing]:
    with database.reading() as session:
        stored, healths = stored_attachments(session), session.records(_Health, "attach/registry#health")
    return [
        Listing(
            **vars(health),
            reads=stored[health.name].attachment.label,
            source_url=stored[health.name].attachment.source_url,
            is_followed=stored[health.name].is_followed,
        )
        for health in healths
    ]


def detach(database: Database, name: str, *, forget: bool = False) -> None:
    """Stop following a source. Its rows stay, and attaching it again carries on, unless `forget` deletes them."""
    with database.writing() as session:
        stored = stored_attachments(session)
        if name not in stored:
            raise DbmlError(f"Nothing is attached as {name!r}. The names are: {', '.join(stored) or 'none'}.")
        session.run("attach/registry#detach", name=name)
        update_job_statements(session)
        if forget:
            remove_source(session, stored[name].source_key)
            session.run("attach/registry#forget", name=name, source_key=stored[name].source_key)
            refresh_changed(session)


def register(session: Session, attachment: Attachment) -> Stored:
    """Inside a writing transaction. The next read of its log is a full one."""
    earlier = stored_attachments(session).get(attachment.name)
    source_key = earlier.source_key if earlier else session.value("sources/sources#next_key")
    if not earlier:
        details = {"name": attachment.name, "kind": SOURCE_KIND, "content_hash": None, "options": None}
        session.run("sources/sources#add", source_key=source_key, loaded_ms=now_ms(), **details)
    definition = DEFINITIONS.dump_json(attachment).decode()
    session.run("attach/registry#define", name=attachment.name, source_key=source_key, definition=definition)
    if attachment.stream:
        session.run("attach/streams#define", source_key=source_key)
    if log := attachment.log:
        session.run("attach/registry#define_log", source_key=source_key, row_shape=log.shape)
        for table, rows in (("dbml_live_statuses", _statuses(log)), ("dbml_live_offsets", _wall_clock(log))):
            if keyed := [{"source_key": source_key, **row} for row in rows]:
                session.insert(table, pa.Table.from_pylist(keyed))
    update_job_statements(session)
    return Stored(attachment, source_key, is_followed=True)


def update_job_statements(session: Session) -> None:
    stored = stored_attachments(session).values()
    store_job_statements(session, {entry.source_key: entry.attachment for entry in stored if entry.is_followed})


def _statuses(log: Log) -> list[dict[str, str]]:
    """The loader's spellings, in the form that SQL gives a status. SQLite lowers only ASCII letters."""
    reader = StatusReader(log.statuses)
    meanings = {spelling: reader.meaning(spelling) or "" for spelling in reader.codes}
    for text in log.statuses:
        for form in (text.lower(), text.translate(ASCII_LOWER), text.upper().translate(ASCII_LOWER)):
            meanings[form.strip().rstrip(".")] = meanings[plain_status(text)]
    spelled = {spelling.replace(" ", "_").replace("-", "_"): meaning for spelling, meaning in meanings.items()}
    return [{"spelling": spelling, "meaning": meaning} for spelling, meaning in spelled.items() if spelling]


def _wall_clock(log: Log) -> Iterator[dict[str, int]]:
    """Stretches of local time. A repeated hour is one of its own, and a skipped hour counts as the time before it."""
    stretches = list(utc_offsets(find_zone(log.timezone))) if log.timezone else []
    for this, following in pairwise([*stretches, *stretches[-1:]]):
        until_ms, offset_ms, next_offset_ms = this["until_ms"], this["offset_ms"], following["offset_ms"]
        yield {"until_local_ms": until_ms + next_offset_ms, "offset_ms": offset_ms, "repeat_ms": 0}
        if (repeat_ms := offset_ms - next_offset_ms) > 0:
            yield {"until_local_ms": until_ms + offset_ms, "offset_ms": offset_ms, "repeat_ms": repeat_ms}
