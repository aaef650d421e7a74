"""Runs a heavy job in a process of its own, at low priority, so that it never delays a tick."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from threading import Event

from sqlalchemy import URL

from dbml.database.claims import is_claimed, report_failure, run_claimed
from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.settings import Settings

NICENESS = 15

Work = Callable[[Database], timedelta | None]


def run_apart(database: Database, job: str, work: Work, stop: Event) -> None:
    """As `run_claimed`. `work` is a module's own function, and is cut short when `stop` is set."""
    if is_claimed(database, job):
        return
    process = multiprocessing.get_context("spawn").Process(
        target=_run, args=(database.url, database.settings, job, work)
    )
    process.start()
    while process.is_alive() and not stop.wait(0.5):
        pass
    # Such a job writes in whole transactions, so stopping it half way loses nothing.
    process.terminate()
    process.join()
    # A process that is killed cannot say so itself.
    if process.exitcode and not stop.is_set():
        error = DbmlError(
            f"Its process ended with status {process.exitcode}, and it will be tried again within an hour. "
            "Status -9 usually means that the machine ran out of memory."
        )
        report_failure(database, job, error)


def _run(url: URL, settings: Settings, job: str, work: Work) -> None:
    # Ctrl-C reaches this process too, but it is the scheduler that stops it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with Database(url, settings) as database:
        run_claimed(database, job, partial(work, database))
