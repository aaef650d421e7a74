"""Opens a database, and hands out transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import ArgumentError, DBAPIError

from dbml.database.names import find_schema, quote_name
from dbml.database.session import STATEMENTS_KEPT, Session
from dbml.database.statements import installed_sql_checksum, render
from dbml.database.timeouts import limit_statements
from dbml.database.urls import parse_url, shown_url, unreadable_url, without_login
from dbml.database.version import require_current_schema
from dbml.errors import DbmlError
from dbml.settings import Settings

SQLITE_LOCK_WAIT_SECONDS = 60


class ReadingSession(Session):
    """It has written nothing, so other connections to its database can share its work."""

    def __init__(self, connection: Connection, database: Database) -> None:
        super().__init__(connection, database.settings)
        self.database = database

    def export_snapshot(self) -> str | None:
        """What lets another session see the very same rows. Only PostgreSQL has that."""
        return str(self.value("schema/transactions#export_snapshot")) if self.dialect == "postgresql" else None


class Database:
    """A database that holds, or will hold, dbml's tables. Nothing connects until it is used."""

    def __init__(
        self, url: str | URL, settings: Settings | None = None, *, statement_timeout: timedelta | None = None
    ) -> None:
        self.url = parse_url(url)
        self.settings = settings or Settings()
        self.dialect = self.url.get_backend_name()
        self.engine = _create_engine(self.url)
        self.schema = self.settings.schema_name
        self._statement_timeout = statement_timeout
        self._is_schema_checked = False
        if self.schema and self.dialect == "sqlite":
            raise DbmlError("A SQLite file has no schemas. Leave out --schema and schema_name, or use a server.")

    @property
    def name(self) -> str:
        """The URL without its login or options, for messages."""
        url = shown_url(self.url)
        return f"{url} (schema {self.schema})" if self.schema else url

    @property
    def is_new_file(self) -> bool:
        """Whether this is a SQLite file that does not exist yet, or is empty."""
        path = Path(self.url.database or "")
        return self.dialect == "sqlite" and not (path.exists() and path.stat().st_size)

    @contextmanager
    def reading(self, snapshot: str | None = None) -> Iterator[Session]:
        """One snapshot, which holds up no writer. It may fill work tables, and is never committed.

        On PostgreSQL, `snapshot` names one that another open session has exported.
        """
        with self._connect_to_current_schema() as connection:
            session = ReadingSession(connection, self)
            session.execute(render("schema/transactions#begin_reading", self.dialect, snapshot=snapshot or ""))
            yield session

    def writing(self) -> AbstractContextManager[Session]:
        """One transaction that holds the writer lock, and commits unless the block raises."""
        return self._committing("schema/transactions#begin_writing")

    def coordinating(self) -> AbstractContextManager[Session]:
        """As `writing`, but on a server without the writer lock. It writes only what no lock holder does."""
        return self._committing("schema/transactions#begin_coordinating")

    def connect(self) -> Connection:
        """A plain connection, with no check of the schema."""
        try:
            connection = self.engine.connect()
        except (DBAPIError, TypeError, ValueError) as error:
            reply = without_login(self.url, getattr(error, "orig", error))
            raise DbmlError(f"Cannot open {self.name}: {reply}") from None
        if not connection.info.get("is_prepared"):
            with ExitStack() as on_failure:
                on_failure.callback(connection.close)
                self._prepare(Session(connection, self.settings))
                on_failure.pop_all()
        return connection

    def close(self) -> None:
        self.engine.dispose()

    def __reduce__(self) -> tuple[type[Self], tuple[URL, Settings]]:
        """A copy has connections of its own, and may be in another folder or on another machine."""
        url = (
            self.url.set(database=str(Path(self.url.database or "").resolve()))
            if self.dialect == "sqlite"
            else self.url
        )
        return type(self), (url, self.settings.model_copy(update={"schema_name": self.schema}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _committing(self, begin: str) -> Iterator[Session]:
        with self._connect_to_current_schema() as connection:
            session = Session(connection, self.settings)
            # A scheduler that outlives an upgrade must not write by the old rules.
            if session.value(begin) != installed_sql_checksum():
                require_current_schema(session, self.schema, self.name)
            yield session
            connection.commit()

    def _prepare(self, session: Session) -> None:
        self.schema = self.schema or find_schema(session)
        if self.schema:
            session.execute(render("schema/location#use", self.dialect, schema=quote_name(self.schema, self.dialect)))
        if self._statement_timeout:
            limit_statements(session, self._statement_timeout)
        session.connection.commit()
        session.connection.info["is_prepared"] = True

    def _connect_to_current_schema(self) -> Connection:
        if not self._is_schema_checked:
            if self.is_new_file:
                raise DbmlError(f"{self.name} does not exist yet. Create it with `dbml load FILE` or `dbml migrate`.")
            with self.connect() as connection:
                require_current_schema(Session(connection, self.settings), self.schema, self.name)
            self._is_schema_checked = True
        return self.connect()


def _create_engine(url: URL) -> Engine:
    dialect = url.get_backend_name()
    options: dict[str, dict[str, Any]] = {
        # The driver opens no transaction by itself: ours start with `begin`, and so cover DDL too.
        "sqlite": {
            "connect_args": {
                "isolation_level": None,
                "timeout": SQLITE_LOCK_WAIT_SECONDS,
                "cached_statements": STATEMENTS_KEPT,
            }
        },
        # A prepared plan would outlive the sizes of the work tables that it was made for.
        "postgresql": {"connect_args": {"prepare_threshold": None, "application_name": "dbml"}},
        "oracle": {"arraysize": 10_000},
    }
    try:
        engine = create_engine(
            url,
            pool_pre_ping=True,
            # The connection last used has its work tables made already.
            pool_use_lifo=True,
            hide_parameters=True,
            query_cache_size=STATEMENTS_KEPT,
            **options[dialect],
        )
    except ModuleNotFoundError as error:
        raise DbmlError('PostgreSQL needs its driver. In the dbml folder, run: pip install ".[postgres]"') from error
    except ArgumentError, ValueError:
        raise unreadable_url() from None
    if dialect == "sqlite":
        event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Each nested sort may take as much memory as the cache.
    connection.execute("pragma cache_size = -24000")
    # Otherwise the write-ahead log stays as large as the largest load.
    connection.execute("pragma journal_size_limit = 67108864")
