"""The cleaning job: takes outliers and old regimes out of the statistics, once a day."""

from datetime import timedelta
from threading import Event

from dbml.database.claims import run_claimed
from dbml.database.connection import Database
from dbml.operations.scheduler import run_apart


def run(database: Database, stop: Event) -> None:
    run_claimed(database, "clean", lambda: run_apart(_clean, database, stop))


def _clean(database: Database) -> timedelta:
    from dbml.history.cleaning import clean

    clean(database)
    return timedelta(days=1)
