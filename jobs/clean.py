"""The cleaning job: takes outliers and old regimes out of the statistics."""

from contextlib import suppress

from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.health import record_failure, record_success
from dbml.errors import DbmlError
from dbml.monitoring.anomalies.cleaning import clean
from dbml.times import now_ms

JOB = "clean"


def run(database: Database) -> None:
    try:
        clean(database)
        with database.writing() as session:
            record_success(session, JOB, now_ms())
    except (DbmlError, DBAPIError) as error:
        with suppress(DbmlError, DBAPIError), database.writing() as session:
            record_failure(session, JOB, now_ms(), error)
