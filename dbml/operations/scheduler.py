"""Runs the jobs on a schedule, until it is told to stop. Any number of copies may run against one database."""

import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from threading import Event

from apscheduler.schedulers.background import BackgroundScheduler

from dbml.alerts.stage import alert
from dbml.cluster.executor import in_process
from dbml.database.claims import report_failure
from dbml.database.connection import Database
from dbml.database.health import RECORDED, describe
from dbml.times import EPOCH, now_ms

# Each is a module of jobs/ that claims its work in the database. Most of these checks find nothing due.
PERIODIC_JOBS = ("clean", "retention", "risk", "traces", "train")
CHECK_EVERY = timedelta(minutes=5)
NICENESS = 15
# A frozen process may hold the writer lock. This ends it well before its claim lapses.
IDLE_TIMEOUT = timedelta(minutes=30)

logger = logging.getLogger("dbml")


def run(database: Database, every: timedelta) -> None:
    """Tick now and then at each multiple of `every`. On Ctrl-C or SIGTERM, let a running tick finish, and return."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with Database(database.url, database.settings, statement_timeout=database.settings.statement_timeout) as limited:
        # A wrong URL or schema should stop the start, not fail every tick.
        with limited.reading():
            pass
        for job in ("score", *PERIODIC_JOBS):
            # Threads that import at once can get half a module. A job that cannot be imported says so at its turn.
            with suppress(Exception):
                import_module(f"dbml.jobs.{job}")
        # A late tick runs once, however late. In UTC, no hour is skipped or repeated.
        scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
        schedule, now = partial(scheduler.add_job, run_job, "interval"), datetime.now(UTC)
        schedule([limited, "score", every], seconds=every.total_seconds(), next_run_time=now - (now - EPOCH) % every)
        for job in PERIODIC_JOBS:
            schedule([limited, job, stop], seconds=CHECK_EVERY.total_seconds(), next_run_time=now)
        scheduler.start()
        stop.wait()
        scheduler.shutdown()
        with suppress(Exception):
            import_module("dbml.jobs.score").worker_of(limited, every).leave()


def run_job(database: Database, job: str, argument: Event | timedelta) -> None:
    """However it ends, dbml_health and the log say so. The alert goes at once, as there may be no tick to send it."""
    try:
        import_module(f"dbml.jobs.{job}").run(database, argument)
    except BaseException as error:
        if RECORDED in getattr(error, "__notes__", ()):
            return
        try:
            report_failure(database, job, error)
        except Exception:
            logger.error("%s could not run, and will be tried again. %s", job, describe(error))
            return
        try:
            alert(database, now_ms())
        except Exception as second_error:
            logger.error("alerts failed: %s", describe(second_error))


def run_apart[Result](work: Callable[[Database], Result], database: Database, stop: Event) -> Result:
    """A heavy job gets a process of its own, at low priority, so that it never delays a tick."""
    with in_process(partial(work, database), stop=stop, idle_timeout=IDLE_TIMEOUT, niceness=NICENESS) as result:
        return result()
