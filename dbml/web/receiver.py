"""Commits received events to the inbox in groups, and moves them on into the log."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Event

from fastapi import FastAPI, HTTPException

from dbml.cluster.executor import in_thread
from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.sources.lineage.inbox import Inbox
from dbml.sources.lineage.intake import take_received
from dbml.sources.lineage.run_events import Record

EVENTS_A_SECOND = 2000
BURST_SECONDS = 5
# Well inside the five seconds after which a client gives up on a request.
MOST_DELAY_SECONDS = 2
MOST_UNCOMMITTED = 5000
TOO_FAST = f"Events are coming at over {EVENTS_A_SECOND:,} a second, so their senders were told to try again."
NOTE_TOO_FAST_SECONDS = 60
INTAKE_SECONDS = 1
# Ticks and loads get the writer lock for at least two thirds of the time.
REST_FACTOR, MOST_REST_SECONDS = 2, 10

logger = logging.getLogger("dbml")


class Receiver:
    def __init__(self, database: Database, token: str) -> None:
        self.database, self.token, self.inbox = database, token, Inbox(database)
        self._uncommitted: list[tuple[Record, asyncio.Future[bool]]] = []
        self._committer: asyncio.Task[None] | None = None
        self._next_turn = self._noted_too_fast = -math.inf

    async def pace(self) -> None:
        """Slow a sender that is past the rate, and turn it away only if that is not enough."""
        now = time.monotonic()
        turn = max(self._next_turn, now - BURST_SECONDS)
        if turn > now + MOST_DELAY_SECONDS:
            if now > self._noted_too_fast + NOTE_TOO_FAST_SECONDS:
                self._noted_too_fast = now
                await self.store({"refusal": TOO_FAST})
            raise _try_again(TOO_FAST)
        self._next_turn = turn + 1 / EVENTS_A_SECOND
        if turn > now:
            await asyncio.sleep(turn - now)

    async def store(self, record: Record) -> None:
        """Return once it is committed. What arrives during one commit shares the next."""
        if len(self._uncommitted) >= MOST_UNCOMMITTED:
            raise _try_again("The database is too slow to take the event. Send it again.")
        is_stored = asyncio.get_running_loop().create_future()
        self._uncommitted.append((record, is_stored))
        if not self._committer or self._committer.done():
            self._committer = asyncio.create_task(self._commit_groups())
        if not await asyncio.shield(is_stored):
            raise _try_again("The event could not be stored; the server's log says why. Send it again.")

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        stop = Event()
        intake = in_thread(lambda: self._take_until(stop))
        try:
            yield
        finally:
            stop.set()
            # It may be waiting for a long load. What it has not taken stays in the inbox.
            await asyncio.wait([asyncio.wrap_future(intake)], timeout=INTAKE_SECONDS)
            self.inbox.close()

    async def _commit_groups(self) -> None:
        while self._uncommitted:
            group, self._uncommitted = self._uncommitted, []
            is_stored = await asyncio.to_thread(self._commit, [record for record, _ in group])
            for _, answer in group:
                answer.set_result(is_stored)

    def _commit(self, records: list[Record]) -> bool:
        try:
            self.inbox.add(records)
        except Exception as error:
            logger.error("Lineage events could not be stored: %s", describe(error))
            return False
        return True

    def _take_until(self, stop: Event) -> None:
        rest: float = INTAKE_SECONDS
        while not stop.wait(rest):
            started = time.monotonic()
            try:
                take_received(self.database, refresh=True)
            except Exception as error:
                logger.error("Lineage events are waiting: %s", describe(error))
                rest = MOST_REST_SECONDS
            else:
                rest = min(INTAKE_SECONDS + REST_FACTOR * (time.monotonic() - started), MOST_REST_SECONDS)


def _try_again(detail: str) -> HTTPException:
    """Not 429, on which the official client's asynchronous transport drops the event."""
    return HTTPException(503, detail, {"Retry-After": "1"})
