"""The scoring job: one tick."""

import logging
from datetime import timedelta

from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.errors import DbmlError
from dbml.monitoring.tick import score

LEAST_STALE_AFTER = timedelta(minutes=5)

logger = logging.getLogger("dbml")


def run(database: Database, every: timedelta) -> None:
    try:
        tick = score(database, stale_after=max(3 * every, LEAST_STALE_AFTER))
    except (DbmlError, DBAPIError) as error:
        logger.error("The tick failed, and the next one will try again. %s", describe(error))
    else:
        logger.info("Scored %d open cases.", tick.open_case_count)
