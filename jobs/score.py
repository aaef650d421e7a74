"""The scoring job: this worker's part in one tick."""

import logging
from datetime import timedelta
from functools import cache

from dbml.database.connection import Database
from dbml.monitoring.workers import Worker

logger = logging.getLogger("dbml")
worker_of = cache(Worker)


def run(database: Database, every: timedelta) -> None:
    if tick := worker_of(database, every).take_part():
        logger.info("Scored %d open cases as of %s.", tick.open_case_count, tick.scored_at.isoformat())
