"""Stores what is attached."""

from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import TypeAdapter

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.urls import parse_url, shown_url
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.sources.live.definition import Attachment
from dbml.sources.live.job_statements import store_job_statements
from dbml.sources.measures.store import remove_source
from dbml.times import now_ms

SOURCE_KIND = "attached"
DEFINITIONS = TypeAdapter(Attachment)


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


def stored_attachments(session: Session) -> dict[str, Stored]:
    """By name, detached ones too."""
    stored = [
        Stored(DEFINITIONS.validate_json(row.definition), row.source_key, bool(row.is_followed))
        for row in session.rows("attach/registry#definitions")
    ]
    return {entry.attachment.name: entry for entry in stored}


def list_attachments(database: Database) -> list[Listing]:
    with database.reading() as session:
        stored, listings = stored_attachments(session), session.records(Listing, "attach/registry#listing")
    return [
        replace(listing, reads=entry.attachment.label, source_url=_shown(entry), is_followed=entry.is_followed)
        for listing, entry in zip(listings, stored.values(), strict=True)
    ]


def _shown(stored: Stored) -> str | None:
    return stored.attachment.source_url and shown_url(parse_url(stored.attachment.source_url, is_source=True))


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
    update_job_statements(session)
    return Stored(attachment, source_key, is_followed=True)


def update_job_statements(session: Session) -> None:
    stored = stored_attachments(session).values()
    store_job_statements(session, {entry.source_key: entry.attachment for entry in stored if entry.is_followed})
