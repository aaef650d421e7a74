"""The scoring job: one tick, unless another scheduler has done it."""

import logging
from datetime import timedelta

from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.errors import DbmlError
from dbml.monitoring.tick import score_if_due

logger = logging.getLogger("dbml")


def run(database: Database, every: timedelta) -> None:
    try:
        tick = score_if_due(database, every)
    except (DbmlError, DBAPIError) as error:
        logger.error("The tick failed, and the next one will try again. %s", describe(error))
        return
    if tick:
        logger.info("Scored %d open cases as of %s.", tick.open_case_count, tick.scored_at.isoformat())
