"""Reaches a source: read-only, within a time limit, and with a password that is never stored."""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.urls import parse_url, shown_url, without_login
from dbml.errors import DbmlError

SQLITE_STEPS_PER_CHECK = 100_000


def password_variable(name: str) -> str:
    return f"DBML_SOURCE_PASSWORD_{name.upper().replace('-', '_')}"


def parse_source_url(text: str) -> URL:
    url = parse_url(text)
    if url.get_backend_name() == "sqlite":
        # The job may start in another folder.
        return url.set(database=str(Path(url.database or "").absolute()), query={})
    return url


def stored_url(name: str, text: str) -> URL:
    """The URL with the password from the environment. With none there, the driver looks in ~/.pgpass or a wallet."""
    return parse_url(text).set(password=os.environ.get(password_variable(name)))


@contextmanager
def reading_source(database: Database, url: URL | None, seconds: float, *, is_long: bool = False) -> Iterator[Session]:
    """One read-only snapshot of `url`, or of the database itself. A long read is limited only in its waits."""
    try:
        with _engine(url, seconds).connect() if url else database.connect() as connection:
            session = Session(connection, database.settings)
            session.run("attach/source#read_only")
            with _time_limit(session, seconds, is_long=is_long):
                yield session
    except DBAPIError as error:
        if url is None:
            raise
        raise DbmlError(f"Cannot read {shown_url(url)}: {without_login(url, error.orig)}") from None


@contextmanager
def _time_limit(session: Session, seconds: float, *, is_long: bool) -> Iterator[None]:
    """Make the database give up on a statement that waits for a lock, or runs, for too long."""
    limit_ms = round(seconds * 1000)
    session.run("attach/source#limit_time", lock_ms=str(limit_ms), statement_ms=str(0 if is_long else limit_ms))
    driver: Any = session.connection.connection.driver_connection
    deadline = math.inf if is_long else time.monotonic() + seconds
    if session.dialect == "sqlite":
        driver.set_progress_handler(lambda: time.monotonic() > deadline, SQLITE_STEPS_PER_CHECK)
        # One cell that is not UTF-8 must not stop the read.
        driver.text_factory = lambda data: data.decode(errors="replace")
    if session.dialect == "oracle" and not is_long:
        driver.call_timeout = limit_ms
    try:
        yield
    except DBAPIError as error:
        if time.monotonic() >= deadline:
            raise too_slow(seconds) from error
        raise
    finally:
        if session.dialect == "sqlite":
            driver.set_progress_handler(None, 0)
            driver.text_factory = str
        if session.dialect == "oracle":
            driver.call_timeout = 0


def too_slow(seconds: float) -> DbmlError:
    return DbmlError(
        f"The source gave no answer in {seconds:g} s. If it is only slow, index it or give it a longer --timeout."
    )


def _engine(url: URL, seconds: float) -> Engine:
    def open_file() -> sqlite3.Connection:
        uri = f"{Path(url.database or '').as_uri()}?mode=ro"
        return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=seconds)

    options: dict[str, dict[str, Any]] = {
        "sqlite": {"creator": open_file},
        "postgresql": {"connect_args": {"connect_timeout": max(2, round(seconds)), "application_name": "dbml"}},
        "oracle": {"connect_args": {"tcp_connect_timeout": seconds}, "arraysize": 10_000},
    }
    try:
        return create_engine(url, poolclass=NullPool, hide_parameters=True, **options[url.get_backend_name()])
    except ModuleNotFoundError as error:
        raise DbmlError('PostgreSQL needs its driver. In the dbml folder, run: pip install ".[postgres]"') from error
