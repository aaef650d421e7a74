"""Opens a database, and hands out transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from dbml.database.names import find_schema, quote_name
from dbml.database.session import STATEMENTS_KEPT, Session
from dbml.database.statements import DIALECTS, installed_sql_checksum, render
from dbml.database.timeouts import limit_statements
from dbml.database.version import require_current_schema
from dbml.errors import DbmlError
from dbml.settings import Settings

DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "oracle": "oracle+oracledb"}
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
        """The URL without its password or options, for messages."""
        url = self.url.set(drivername=self.dialect, query={}).render_as_string(hide_password=True)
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
        except DBAPIError as error:
            raise DbmlError(f"Cannot open {self.name}: {error.orig}") from None
        if not connection.info.get("is_prepared"):
            with ExitStack() as on_failure:
                on_failure.callback(connection.close)
                self._prepare(Session(connection, self.settings))
                on_failure.pop_all()
        return connection

    def close(self) -> None:
        self.engine.dispose()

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


def parse_url(text: str | URL) -> URL:
    """Read a database URL, and pick the driver that dbml is tested with."""
    examples = "sqlite:///dbml.db, postgresql://user@host/name or oracle://user@host/?service_name=name"
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        # The text may hold a password, so it is not repeated.
        raise DbmlError(f"Cannot read the database URL. Write it like {examples}.") from None
    if "@" in (url.host or ""):
        raise DbmlError("The database URL has more than one @. Write an @ in the password as %40.")
    url = url.set(drivername=DRIVERS.get(url.drivername.partition("+")[0], url.drivername))
    if url.get_backend_name() not in DIALECTS:
        raise DbmlError(f"{url.get_backend_name()} databases are not supported. Use {examples}.")
    if url.get_backend_name() == "sqlite" and url.database in {None, "", ":memory:"}:
        raise DbmlError("A SQLite database in memory would be lost at once. Name a file, as in sqlite:///dbml.db.")
    return url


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
    if dialect == "sqlite":
        event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Each nested sort may take as much memory as the cache.
    connection.execute("pragma cache_size = -24000")
    # Otherwise the write-ahead log stays as large as the largest load.
    connection.execute("pragma journal_size_limit = 67108864")
