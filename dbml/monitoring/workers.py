"""One copy of `dbml run` among any number. In each slot one of them leads the tick, and the others take batches."""

import logging
import os
import platform
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import pyarrow as pa
from sqlalchemy.exc import DBAPIError

from dbml import times
from dbml.cluster.executor import thread_count
from dbml.cluster.peers import POLL_SECONDS, among_peers, do_free_batch
from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.database.session import Session
from dbml.monitoring.batches import Leader, estimate
from dbml.monitoring.core import Tick
from dbml.monitoring.tick import is_slot_scored, score_if_due

# A leader that freezes keeps the lead, so after this long the others go ahead without it.
LEAD_PATIENCE_SECONDS = 60

logger = logging.getLogger("dbml")


class Worker(Leader):
    def __init__(self, database: Database, every: timedelta) -> None:
        super().__init__(database)
        self.every = every
        # Containers may have both their host name and their process id in common.
        self.name = f"{platform.node()}:{os.getpid()}:{secrets.token_hex(2)}"
        self._worker_count, self._was_shared, self._has_gone_ahead = 1, False, False

    def take_part(self) -> Tick | None:
        """Returns once this slot's tick is done: the tick if this worker led it, and otherwise None."""
        # Waiting out the same frozen leader again would lose a tick each time.
        patience, self._has_gone_ahead = 0 if self._has_gone_ahead else LEAD_PATIENCE_SECONDS, False
        deadline, next_check_in, can_help = time.monotonic() + patience, 0.0, True
        while True:
            if time.monotonic() >= next_check_in:
                self.check_in()
                next_check_in = time.monotonic() + self.every.total_seconds()
            with self._trying_to_lead() as is_leader:
                if is_slot_scored(self.database, self.every):
                    return None
                if is_leader or time.monotonic() >= deadline:
                    self._was_shared = False
                    tick = score_if_due(self.database, self.every, self)
                    self._has_gone_ahead = tick is not None and not is_leader
                    return tick
            try:
                if can_help and do_free_batch(self.database, self._estimate):
                    deadline = time.monotonic() + LEAD_PATIENCE_SECONDS
            except Exception as error:
                # If the fault is not this worker's own, the leader meets it too, and records it.
                logger.warning("Left a batch to the others. %s", describe(error))
                can_help = False
            time.sleep(POLL_SECONDS)

    def leave(self) -> None:
        with self.database.coordinating() as session:
            session.run("tick/workers#check_out", worker=self.name)

    def note_lead(self, session: Session, now_ms: int) -> None:
        if not self._was_shared:
            session.run("tick/workers#scored", worker=self.name, now_ms=now_ms, is_batch=0)
        session.run("tick/workers#led", worker=self.name, now_ms=now_ms)

    def check_in(self) -> None:
        with self.database.coordinating() as session:
            every_ms = self.every // times.MILLISECOND
            session.run("tick/workers#check_in", worker=self.name, now_ms=times.now_ms(), every_ms=every_ms)

    def _batch_count(self, session: Session, case_count: int) -> int:
        # SQLite admits one writer, so there the workers take turns at whole ticks.
        if session.dialect != "sqlite":
            self._worker_count = 1 + session.value("tick/workers#count_others", worker=self.name, now_ms=times.now_ms())
        return max(self._worker_count, thread_count(case_count))

    def _hand_out(self, batches: list[pa.Table]) -> list[pa.Table]:
        # A second worker must not leave a tick with fewer connections than a lone one has.
        if len(batches) > self._worker_count:
            return super()._hand_out(batches)
        estimates = among_peers(self.database, self._estimate, batches)
        self._was_shared = True
        return estimates

    def _estimate(self, session: Session, moments: pa.Table) -> pa.Table:
        estimates = estimate(session, moments)
        session.run("tick/workers#scored", worker=self.name, now_ms=moments["at_ms"][0].as_py(), is_batch=1)
        return estimates

    @contextmanager
    def _trying_to_lead(self) -> Iterator[bool]:
        with self.database.connect() as connection:
            yield bool(Session(connection, self.database.settings).value("tick/workers#take_lead"))
            # The server ends a connection that idles through a long tick, which is no failure of that tick.
            with suppress(DBAPIError):
                connection.rollback()
