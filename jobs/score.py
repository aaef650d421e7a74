"""The scoring job: this worker's part in one tick."""

import logging

from dbml.database.claims import outliving_outages
from dbml.monitoring.workers import Worker

logger = logging.getLogger("dbml")


@outliving_outages("score")
def run(worker: Worker) -> None:
    if tick := worker.take_part():
        logger.info("Scored %d open cases as of %s.", tick.open_case_count, tick.scored_at.isoformat())
