"""The cleaning job: takes outliers and old regimes out of the statistics, once a day."""

from datetime import timedelta
from threading import Event

from dbml.database.claims import outliving_outages
from dbml.database.connection import Database
from dbml.operations.isolation import run_apart


@outliving_outages("clean")
def run(database: Database, stop: Event) -> None:
    run_apart(database, "clean", _clean, stop)


def _clean(database: Database) -> timedelta:
    from dbml.history.cleaning import clean

    clean(database)
    return timedelta(days=1)
