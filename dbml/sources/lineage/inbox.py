"""Where received events wait, durably, for the writer lock.

On a server that is a table, which needs no such lock. SQLite has one lock for a whole file, and a load may hold it
for minutes, so there the table lies in a file of its own.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.sources.lineage.run_events import Record
from dbml.times import now_ms

FILE_SUFFIX = "-inbox"


class Waiting(NamedTuple):
    group_ids: list[str]
    records: list[Record]


class Inbox:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._file = _file_of(database)
        self._apart = Database(database.url.set(database=str(self._file))) if self._file else None

    def add(self, records: Sequence[Record]) -> None:
        """One commit for them all. Once it returns, they outlast a crash."""
        if self._file and not self._file.exists():
            # A file that was deleted would still take writes on the connections that have it open.
            self.close()
            self._file.touch(Path(self.database.url.database or "").stat().st_mode)
        with self._writing() as session:
            group = {"group_id": uuid4().hex, "event_count": len(records), "events": json.dumps(records)}
            session.run("lineage/inbox#add", now_ms=now_ms(), **group)

    def count(self) -> int:
        if self._file and not self._file.exists():
            return 0
        with self._writing() as session:
            return int(session.value("lineage/inbox#count"))

    def oldest(self, about_count: int) -> Waiting:
        waiting = Waiting([], [])
        with self._writing() as session:
            for group_id, events in session.rows("lineage/inbox#oldest", about_count=about_count):
                waiting.group_ids.append(group_id)
                waiting.records.extend(json.loads(events))
        return waiting

    def remove(self, waiting: Waiting) -> None:
        with self._writing() as session:
            session.run_each("lineage/inbox#remove", [{"group_id": group_id} for group_id in waiting.group_ids])

    def close(self) -> None:
        if self._apart:
            self._apart.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _writing(self) -> Iterator[Session]:
        if not self._apart:
            with self.database.coordinating() as session:
                yield session
            return
        with self._apart.connect() as connection:
            session = Session(connection, self.database.settings)
            session.run("lineage/inbox#begin_apart")
            yield session
            connection.commit()


def lacks_inbox_file(database: Database) -> bool:
    """So it is on SQLite until the first event comes. Asking costs far less than opening the inbox."""
    file = _file_of(database)
    return file is not None and not file.exists()


def delete_inbox_file(database: Database) -> None:
    if file := _file_of(database):
        for suffix in ("", "-wal", "-shm"):
            Path(f"{file}{suffix}").unlink(missing_ok=True)


def _file_of(database: Database) -> Path | None:
    return Path(f"{Path(database.url.database or '').resolve()}{FILE_SUFFIX}") if database.dialect == "sqlite" else None
