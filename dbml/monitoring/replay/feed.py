"""Gives a scratch database what the real one knew by each moment. The ticks derive all else again."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, event, text

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.database.session import FRAME_ROWS, Session
from dbml.database.statements import render, work_table_names
from dbml.database.stored_settings import store_settings

type Cells = dict[str, Any]

TIMELESS_TABLES = (
    "sources", "activities", "end_activities", "holidays", "deadlines", "dependency_links", "step_links", "case_keys",
)  # fmt: skip
MODEL_TABLES = ("model_versions", "model_parts", "model_encodings", "model_cases", "active_models")
STORED_SETTINGS = ("timezone", "interval_level", "alert_probability")


@contextmanager
def scratch_database(source: Session) -> Iterator[Database]:
    """An empty SQLite file with the source's settings, in a private folder that is removed afterwards."""
    (stored,) = source.rows("settings/stored#read")
    kept = {name: getattr(source.settings, name) or getattr(stored, name) for name in STORED_SETTINGS}
    settings = source.settings.model_copy(update=kept | {"schema_name": None})
    with (
        TemporaryDirectory(prefix="dbml-replay-") as folder,
        Database(URL.create("sqlite", database=str(Path(folder, "replay.db"))), settings) as scratch,
    ):
        event.listen(scratch.engine, "connect", lambda connection, _: connection.execute("pragma synchronous = off"))
        migrate(scratch)
        yield scratch


class HeldRows:
    """The rows of a select, streamed, each let go at its known_ms."""

    def __init__(self, rows: Iterator[Cells]) -> None:
        self.rows = rows
        self.next = next(rows, None)

    def until(self, now_ms: int) -> Iterator[Cells]:
        while self.next is not None and self.next["known_ms"] <= now_ms:
            row, self.next = self.next, next(self.rows, None)
            del row["known_ms"]
            yield row


class Feed:
    """`stack` closes its streams. `model_ms` is the end of what the model was trained on, from when it may be used."""

    def __init__(self, source: Session, scratch: Database, stack: ExitStack, to_ms: int, model_key: int | None) -> None:
        self.source, self.stack = source, stack
        self.binds = {"to_ms": to_ms, "model_key": model_key}
        self.model_ms: int | None = source.value("replay/feed#model_known", model_key=model_key) if model_key else None
        self.has_model = False
        with scratch.writing() as session:
            self._copy(session, TIMELESS_TABLES)
            store_settings(session)
        timed = ("dbml_processes", "dbml_schedule_rules", "dbml_rejections", "dbml_events", "endings")
        self.held = {name: HeldRows(self._read(name)) for name in timed}

    def advance(self, session: Session, now_ms: int) -> None:
        """Inside a writing transaction on the scratch database."""
        for table in ("dbml_processes", "dbml_rejections"):
            _insert(session, table, self.held[table].until(now_ms))
        rules = self.held["dbml_schedule_rules"].until(now_ms)
        session.run_each("schedules/rules#add", [row | {"waits_for_file": None, "effective_ms": None} for row in rules])
        for events in batched(self.held["dbml_events"].until(now_ms), FRAME_ROWS, strict=False):
            _insert(session, "dbml_events", events)
            case_keys = sorted({row["case_key"] for row in events})
            session.run_each("replay/scratch#queue_case", [{"case_key": key} for key in case_keys])
        for endings in batched(self.held["endings"].until(now_ms), FRAME_ROWS, strict=False):
            session.run_each("cases/closed#store_state", endings)
        if self.model_ms is not None and self.model_ms <= now_ms and not self.has_model:
            # A work table is made from those that it reads.
            for name in work_table_names(session.dialect):
                session.clear(name)
            self._copy(session, (*MODEL_TABLES, "work_new_residuals"))
            session.run("calibration/update#from_training")
            self.has_model = True

    def _copy(self, session: Session, tables: Iterable[str]) -> None:
        for table in tables:
            _insert(session, f"dbml_{table}", self._read(f"dbml_{table}"))

    def _read(self, block: str) -> Iterator[Cells]:
        (select,) = render(f"replay/feed#{block}", self.source.dialect)
        streamed = text(select).execution_options(stream_results=True)
        return map(dict, self.stack.enter_context(self.source.connection.execute(streamed, self.binds)).mappings())


def _insert(session: Session, table: str, rows: Iterable[Cells]) -> None:
    for batch in batched(rows, FRAME_ROWS, strict=False):
        session.insert(table, pa.Table.from_pylist(list(batch)))
