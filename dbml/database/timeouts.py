"""Limits how long one statement may run, in each database's own way."""

import time
from datetime import timedelta
from typing import Any

from dbml.database.session import Session
from dbml.times import MILLISECOND

SQLITE_STEPS_BETWEEN_CHECKS = 100_000


def limit_statements(session: Session, limit: timedelta) -> None:
    """The limit holds for as long as the session's connection lives."""
    driver: Any = session.connection.connection.driver_connection
    if session.dialect == "oracle":
        driver.call_timeout = limit // MILLISECOND
    elif session.dialect == "postgresql":
        session.run("schema/transactions#limit_statements", limit_ms=str(limit // MILLISECOND))
    else:
        deadline = float("inf")

        def restart_clock(_: str) -> None:
            nonlocal deadline
            deadline = time.monotonic() + limit.total_seconds()

        driver.set_trace_callback(restart_clock)
        driver.set_progress_handler(lambda: time.monotonic() > deadline, SQLITE_STEPS_BETWEEN_CHECKS)
