"""Runs the jobs on a schedule, until it is told to stop."""

import signal
from datetime import UTC, datetime, timedelta
from threading import Event

from apscheduler.schedulers.background import BackgroundScheduler

from dbml.database.connection import Database


def run(database: Database, every: timedelta) -> None:
    """Tick now and then at each interval. On Ctrl-C or SIGTERM, let the running tick finish, and return."""
    # A wrong URL or schema should stop the start, not fail every tick.
    with database.reading():
        pass
    # A late tick runs once, however late. In UTC, no hour is skipped or repeated.
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    scheduler.add_job(
        "dbml.jobs.score:run",
        "interval",
        args=[database, every],
        seconds=every.total_seconds(),
        next_run_time=datetime.now(UTC),
    )
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    scheduler.start()
    stop.wait()
    scheduler.shutdown()
