"""Gives posted predictions their turns at the database."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.web.reader import turn_at

# A prediction is followed by a rest this many times as long, so ticks have four fifths of the time to themselves.
REST_FACTOR = 4
# One that took long was waiting for the lock, not holding it.
MOST_REST_SECONDS = 15
MOST_QUEUED = 8
# PostgreSQL's codes for a missing privilege and a read-only server, SQLite's for a read-only file, and Oracle's two.
READ_ONLY_ERRORS = {"42501", "25006", "SQLITE_READONLY", "ORA-01031", "ORA-00942"}
LOCKED_ERRORS = {"55P03", "SQLITE_BUSY", "ORA-30006"}
READ_ONLY = "This server's database role may only read. To predict, run `dbml serve` under the job's role."
LOCKED = "A load or a refresh is writing to the database, and a posted case has to wait for it. Try again later."
RETRY_SOON = {"Retry-After": "5"}


class Predictor:
    """Runs one prediction at a time, and rests after each, so that no stream of requests can starve the ticks."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._turn = asyncio.Semaphore(1)
        self._queued_count = 0
        self._rested_at = 0.0

    async def run[Result](self, predict: Callable[[Database], Result]) -> Result:
        busy = HTTPException(429, "Too many predictions are queued. Send one at a time.", RETRY_SOON)
        if self._queued_count >= MOST_QUEUED:
            raise busy
        self._queued_count += 1
        try:
            async with turn_at(self._turn, busy):
                await asyncio.sleep(self._rested_at - time.monotonic())
                started = time.monotonic()
                try:
                    return await run_in_threadpool(self._run, predict)
                finally:
                    ended = time.monotonic()
                    self._rested_at = ended + min(REST_FACTOR * (ended - started), MOST_REST_SECONDS)
        finally:
            self._queued_count -= 1

    def _run[Result](self, predict: Callable[[Database], Result]) -> Result:
        # Whatever fails here is the server's fault. A later DbmlError is the request's.
        refusal = 503
        try:
            with self.database.reading():
                refusal = 422
            return predict(self.database)
        except DbmlError as error:
            raise HTTPException(refusal, str(error)) from None
        except DBAPIError as error:
            codes = {getattr(error.orig, name, "") for name in ("sqlstate", "sqlite_errorname")}
            # Oracle's driver gives its code only in the message.
            codes.add(str(error.orig).partition(":")[0])
            if codes & READ_ONLY_ERRORS:
                raise HTTPException(403, READ_ONLY) from None
            if codes & LOCKED_ERRORS:
                raise HTTPException(503, LOCKED, RETRY_SOON) from None
            raise


async def _predictor_of(request: Request) -> Predictor:
    predictor: Predictor = request.app.state.predictor
    return predictor


Predicting = Annotated[Predictor, Depends(_predictor_of)]
