"""Opens a database, and hands out transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from dbml.database.session import Session
from dbml.database.statements import DIALECTS
from dbml.database.version import require_current_schema
from dbml.errors import DbmlError
from dbml.settings import Settings

DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "oracle": "oracle+oracledb"}
SQLITE_LOCK_WAIT_SECONDS = 600


class Database:
    """A database that holds, or will hold, dbml's tables. Nothing connects until it is used."""

    def __init__(self, url: str | URL, settings: Settings | None = None) -> None:
        self.url = parse_url(url)
        self.settings = settings or Settings()
        self.dialect = self.url.get_backend_name()
        self.engine = _create_engine(self.url)
        self._is_schema_checked = False

    @property
    def name(self) -> str:
        """The URL without its password or options, for messages."""
        return self.url.set(drivername=self.dialect, query={}).render_as_string(hide_password=True)

    @property
    def is_new_file(self) -> bool:
        """Whether this is a SQLite file that does not exist yet, or is empty."""
        path = Path(self.url.database or "")
        return self.dialect == "sqlite" and not (path.exists() and path.stat().st_size)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One snapshot, which holds up no writer. It may fill work tables, and is never committed."""
        with self._connect_to_current_schema() as connection:
            session = Session(connection, self.settings)
            session.run("schema/transactions#begin_reading")
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction that holds the writer lock, and commits unless the block raises."""
        with self._connect_to_current_schema() as connection:
            session = Session(connection, self.settings)
            session.run("schema/transactions#begin_writing")
            yield session
            connection.commit()

    def connect(self) -> Connection:
        """A plain connection, with no check of the schema."""
        try:
            return self.engine.connect()
        except DBAPIError as error:
            raise DbmlError(f"Cannot open {self.name}: {error.orig}") from None

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect_to_current_schema(self) -> Connection:
        if not self._is_schema_checked:
            if self.is_new_file:
                raise DbmlError(f"{self.name} does not exist yet. Create it with `dbml load FILE` or `dbml migrate`.")
            with self.connect() as connection:
                require_current_schema(Session(connection, self.settings), self.name)
            self._is_schema_checked = True
        return self.connect()


def parse_url(text: str | URL) -> URL:
    """Read a database URL, and pick the driver that dbml is tested with."""
    examples = "sqlite:///dbml.db, postgresql://user@host/name or oracle://user@host/?service_name=name"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        # The text may hold a password, so it is not repeated.
        raise DbmlError(f"Cannot read the database URL. Write it like {examples}.") from None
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
        "sqlite": {"connect_args": {"isolation_level": None, "timeout": SQLITE_LOCK_WAIT_SECONDS}},
        # A prepared plan would outlive the sizes of the work tables that it was made for.
        "postgresql": {"connect_args": {"prepare_threshold": None, "application_name": "dbml"}},
        "oracle": {"arraysize": 10_000},
    }
    try:
        engine = create_engine(url, pool_pre_ping=True, hide_parameters=True, **options[dialect])
    except ModuleNotFoundError as error:
        raise DbmlError('PostgreSQL needs its driver. In the dbml folder, run: pip install ".[postgres]"') from error
    if dialect == "sqlite":
        event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("pragma cache_size = -65536")
    # Otherwise the write-ahead log stays as large as the largest load.
    connection.execute("pragma journal_size_limit = 67108864")
