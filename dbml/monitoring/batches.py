"""A tick with many open cases estimates them in batches, on several connections at once.

It holds the writer lock all the while. So every batch sees the same rows, and the tick still commits as one.
"""

import logging

import numpy as np
import pyarrow as pa

from dbml.cluster.executor import in_threads, thread_count
from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.database.session import Session
from dbml.history.refresh import refresh
from dbml.models.estimates import read_estimates, write_estimates
from dbml.models.features import moments_at_times, request_moments
from dbml.monitoring.core import run_part
from dbml.monitoring.parts import ESTIMATING

logger = logging.getLogger("dbml")


class Leader:
    """Leads a tick, with only its own threads to call on."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def prepare(self) -> None:
        """Before the tick's transaction, since other connections see only a refresh that has committed."""
        with self.database.reading() as session:
            count = self._batch_count(session, session.value("tick/core#open_case_count"))
        if count > 1:
            refresh(self.database)

    def estimate_in_batches(self, session: Session, now_ms: int) -> bool:
        """Fill dbml_work_estimates, or else return False."""
        keys = np.array(session.result("tick/workers#open_cases").scalars().all(), np.int64)
        if (count := min(self._batch_count(session, len(keys)), len(keys))) < 2:
            return False
        batches = [moments_at_times(part, np.full(len(part), now_ms)) for part in np.array_split(keys, count)]
        try:
            estimates = self._hand_out(batches)
        except Exception as error:
            logger.warning("Scoring this tick alone, on one connection. %s", describe(error))
            return False
        write_estimates(session, estimates)
        return True

    def note_lead(self, session: Session, now_ms: int) -> None:
        """Only a copy of `dbml run` has a row to note it in."""

    def _batch_count(self, session: Session, case_count: int) -> int:
        return thread_count(case_count)

    def _hand_out(self, batches: list[pa.Table]) -> list[pa.Table]:
        def on_own_connection(moments: pa.Table) -> pa.Table:
            with self.database.reading() as session:
                return estimate(session, moments)

        return list(in_threads(on_own_connection, batches, len(batches)))


def estimate(session: Session, moments: pa.Table) -> pa.Table:
    request_moments(session, moments)
    for part in ESTIMATING:
        run_part(session, part, moments["at_ms"][0].as_py(), "onnx")
    return read_estimates(session)
