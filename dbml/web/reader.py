"""Lends requests the database, a few at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.monitoring.views import Views, reading_views
from dbml.web.schemas import as_json

# With one for predictions, these fill SQLAlchemy's pool of five, so no request has to open a connection.
READING_CONNECTIONS = 4
MOST_WAIT_SECONDS = 20


class Reader:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._connections = asyncio.Semaphore(READING_CONNECTIONS)

    async def read(self, work: Callable[[Views], object]) -> Response:
        """Run `work` on one snapshot. Requests queue without a thread, so a slow database stalls no static file."""
        async with turn_at(self._connections, HTTPException(503, "The database is too slow to answer. Try again.")):
            return await run_in_threadpool(self._read, work)

    def _read(self, work: Callable[[Views], object]) -> Response:
        try:
            with reading_views(self.database) as views:
                return as_json(work(views))
        except DbmlError as error:
            raise HTTPException(503, str(error)) from None


@asynccontextmanager
async def turn_at(gate: asyncio.Semaphore, refusal: HTTPException) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(MOST_WAIT_SECONDS):
            await gate.acquire()
    except TimeoutError:
        raise refusal from None
    try:
        yield
    finally:
        gate.release()


async def _reader_of(request: Request) -> Reader:
    reader: Reader = request.app.state.reader
    return reader


Reading = Annotated[Reader, Depends(_reader_of)]
