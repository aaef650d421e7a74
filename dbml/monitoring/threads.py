"""A lone tick with many open cases estimates them on several connections at once."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from dbml.cluster.executor import thread_count
from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.database.session import Session
from dbml.history.refresh import refresh
from dbml.models.estimates import write_estimates
from dbml.monitoring.shares import estimate, split_cases

logger = logging.getLogger("dbml")


class Threads:
    """The tick holds the writer lock meanwhile, so every thread sees the same rows."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def prepare(self) -> None:
        with self.database.reading() as session:
            was_large = thread_count(session.value("tick/core#open_case_count")) > 1
        if was_large:
            refresh(self.database)

    def share_out(self, session: Session, now_ms: int) -> bool:
        case_keys = list(session.result("tick/shares#open_cases").scalars())
        try:
            shares = self._estimate_shares(case_keys, now_ms)
        except Exception as error:
            logger.warning("Scoring this tick alone, on one connection. %s", describe(error))
            return False
        if shares:
            write_estimates(session, shares)
        return bool(shares)

    def note_lead(self, session: Session, now_ms: int) -> None:
        """Only a copy of `dbml run` has a row to note it in."""

    def _estimate_shares(self, case_keys: list[int], now_ms: int) -> list[pa.Table]:
        """There are none if one connection will do."""
        if (count := thread_count(len(case_keys))) < 2:
            return []
        with ThreadPoolExecutor(count) as threads:
            return list(threads.map(partial(self._estimate, now_ms), split_cases(case_keys, count, now_ms)))

    def _estimate(self, now_ms: int, moments: pa.Table) -> pa.Table:
        with self.database.reading() as session:
            return estimate(session, moments, now_ms)
