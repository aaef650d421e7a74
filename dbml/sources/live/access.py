"""Reaches a source: read-only, within a time limit, and with a password that is never stored."""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError, NoSuchModuleError

from dbml.cluster.executor import in_thread
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.statements import render
from dbml.database.urls import parse_url, shown_url, without_login
from dbml.errors import DbmlError

SQLITE_STEPS_PER_CHECK = 100_000
# What to install, where that is not the name of the missing module.
PACKAGES = {"psycopg": '"psycopg[binary]"', "MySQLdb": "mysqlclient", "mysql": "mysql-connector-python"}


def password_variable(name: str) -> str:
    return f"DBML_SOURCE_PASSWORD_{name.upper().replace('-', '_')}"


def parse_source_url(text: str) -> URL:
    url = parse_url(text, is_source=True)
    if url.get_backend_name() == "sqlite":
        # The job may start in another folder.
        return URL.create("sqlite", database=str(Path(url.database or "").absolute()))
    return url


def stored_url(name: str, text: str) -> URL:
    """The URL with the password from the environment. With none there, the driver looks in ~/.pgpass or a wallet."""
    return parse_url(text, is_source=True).set(password=os.environ.get(password_variable(name)))


@contextmanager
def reading_source(database: Database, url: URL | None, seconds: float, *, is_long: bool = False) -> Iterator[Session]:
    """One read-only snapshot of `url`, or of the database itself. A long read is limited only in its waits."""
    try:
        with _connect(url, seconds, is_long=is_long) if url else database.connect() as connection:
            session = Session(connection, database.settings)
            session.dialect = "mysql" if session.dialect == "mariadb" else session.dialect
            session.run("attach/source#read_only")
            with _time_limit(session, seconds, is_long=is_long):
                yield session
    except DBAPIError as error:
        if url is None:
            raise
        raise _unreadable(url, error.orig) from None


def _unreadable(url: URL, cause: object) -> DbmlError:
    return DbmlError(f"Cannot read {shown_url(url)}: {without_login(url, cause)}")


@contextmanager
def _time_limit(session: Session, seconds: float, *, is_long: bool) -> Iterator[None]:
    """Make the database give up on a statement that waits for a lock, or runs, for too long."""
    limit_ms = round(seconds * 1000)
    limits = {"lock_ms": str(limit_ms), "statement_ms": str(0 if is_long else limit_ms)}
    deadline = math.inf if is_long else time.monotonic() + seconds
    session.execute(render("attach/source#limit_time", session.dialect, **limits), limits)
    driver: Any = session.connection.connection.driver_connection
    if session.connection.dialect.driver == "pyodbc" and not is_long:
        driver.timeout = math.ceil(seconds)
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


def _connect(url: URL, seconds: float, *, is_long: bool) -> Connection:
    """Not every driver gives up on a server that takes the connection and then says nothing."""
    engine = _engine(url, seconds, is_long=is_long)
    if engine.name == "sqlite":
        return engine.connect()
    connecting = in_thread(engine.connect)
    if not wait([connecting], max(2, seconds) + 1).done:
        connecting.add_done_callback(lambda late: None if late.exception() else late.result().close())
        raise too_slow(seconds)
    try:
        return connecting.result()
    except (TypeError, ValueError, RuntimeError, OSError) as error:
        # An option that the driver does not take, or a library that it lacks.
        raise _unreadable(url, error) from None


def _engine(url: URL, seconds: float, *, is_long: bool) -> Engine:
    def open_file() -> sqlite3.Connection:
        uri = f"{Path(url.database or '').as_uri()}?mode=ro"
        return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=seconds)

    whole = math.ceil(seconds)
    # The server's own limit comes first, and leaves no query running.
    mysql = {"connect_args": {"connect_timeout": whole} | ({} if is_long else {"read_timeout": whole + 1})}
    options: dict[str, dict[str, Any]] = {
        "pysqlite": {"creator": open_file},
        "psycopg": {"connect_args": {"connect_timeout": max(2, whole), "application_name": "dbml"}},
        "oracledb": {"connect_args": {"tcp_connect_timeout": seconds}, "arraysize": 10_000},
        "pymysql": mysql,
        "mysqldb": mysql,
        "pyodbc": {"connect_args": {"timeout": whole, "readonly": True}},
        "pymssql": {"connect_args": {"login_timeout": whole, "timeout": 0 if is_long else whole}},
    }
    try:
        if url.get_dialect().is_async:
            raise DbmlError(f"dbml cannot use an asynchronous driver. Begin the URL with {url.get_backend_name()}://.")
        return create_engine(url, poolclass=NullPool, hide_parameters=True, **options.get(url.get_driver_name(), {}))
    except NoSuchModuleError:
        raise DbmlError(
            f"SQLAlchemy has no dialect {url.drivername}. Check the spelling, or install that database's dialect "
            "beside dbml: https://docs.sqlalchemy.org/en/latest/dialects/ lists their packages."
        ) from None
    except ModuleNotFoundError as error:
        module = (error.name or url.get_driver_name()).partition(".")[0]
        raise DbmlError(
            f"{url.drivername} needs its driver. Beside dbml, run: pip install {PACKAGES.get(module, module)}"
        ) from None
    except (ImportError, ValueError) as error:
        raise _unreadable(url, error) from None
