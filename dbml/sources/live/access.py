"""Reaches a source: read-only, within a time limit, and with a password that is never stored."""

import math
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database, parse_url
from dbml.database.session import Session
from dbml.errors import DbmlError

SQLITE_STEPS_PER_CHECK = 100_000
SECRET_OPTION = re.compile(r"password|passwd|pwd|secret|token", re.IGNORECASE)


def password_variable(name: str) -> str:
    return f"DBML_SOURCE_PASSWORD_{name.upper().replace('-', '_')}"


def parse_source_url(text: str) -> URL:
    url = parse_url(text)
    if url.get_backend_name() == "sqlite":
        # The job may start in another folder.
        return url.set(database=str(Path(url.database or "").absolute()), query={})
    if "@" in f"{url.host}{url.database}{url.query.get('dsn')}":
        # The rest of the password would be taken for the host, and shown in errors.
        raise DbmlError("The source's URL has a second @. Write an @ in a password as %40.")
    if isinstance(password := url.query.get("password"), str):
        url = url.set(password=password)
    return url


def without_secrets(url: URL) -> str:
    query = {name: value for name, value in url.query.items() if not SECRET_OPTION.search(f"{name} {value}")}
    return URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query).render_as_string()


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
            with time_limit(session, seconds, is_long=is_long):
                yield session
    except DBAPIError as error:
        if url is None:
            raise
        message = f"Cannot read {without_secrets(url.set(drivername=url.get_backend_name()))}: {error.orig}"
        raise DbmlError(message.replace(url.password, "***") if url.password else message) from None


@contextmanager
def time_limit(session: Session, seconds: float, *, is_long: bool) -> Iterator[None]:
    """Make the database give up on a statement that waits for a lock, or runs, for too long."""
    limit_ms = round(seconds * 1000)
    session.run("attach/source#limit_time", lock_ms=str(limit_ms), statement_ms=str(0 if is_long else limit_ms))
    driver: Any = session.connection.connection.driver_connection
    deadline = math.inf if is_long else time.monotonic() + seconds
    if session.dialect == "sqlite":
        driver.set_progress_handler(lambda: time.monotonic() > deadline, SQLITE_STEPS_PER_CHECK)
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
        if session.dialect == "oracle":
            driver.call_timeout = 0
    session.run("attach/source#lift_limit")


def too_slow(seconds: float) -> DbmlError:
    return DbmlError(
        f"The source gave no answer in {seconds:g} s. If it is only slow, index it or give it a longer --timeout."
    )


def in_background[Result](work: Callable[[], Result], patience_seconds: float | None) -> Callable[[], Result]:
    """Start `work`, and return what waits for it. No driver gives up on a frozen server, so the thread may be left."""
    future: Future[Result] = Future()
    # Counted from now, so that several silent sources cost one wait between them.
    started = time.monotonic()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    def result() -> Result:
        if patience_seconds and not wait([future], max(0, started + patience_seconds - time.monotonic())).done:
            raise too_slow(patience_seconds)
        return future.result()

    Thread(target=run, daemon=True).start()
    return result


def _engine(url: URL, seconds: float) -> Engine:
    def open_file() -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{Path(url.database or '').as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=seconds
        )
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    options: dict[str, dict[str, Any]] = {
        "sqlite": {"creator": open_file},
        "postgresql": {"connect_args": {"connect_timeout": max(2, round(seconds)), "application_name": "dbml"}},
        "oracle": {"connect_args": {"tcp_connect_timeout": seconds}, "arraysize": 10_000},
    }
    try:
        return create_engine(url, poolclass=NullPool, hide_parameters=True, **options[url.get_backend_name()])
    except ModuleNotFoundError as error:
        raise DbmlError('PostgreSQL needs its driver. In the dbml folder, run: pip install ".[postgres]"') from error
