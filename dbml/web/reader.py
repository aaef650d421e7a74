"""Lends requests the database, a few at a time, and reads pages of the report views."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import RowMapping

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.statements import render
from dbml.errors import DbmlError
from dbml.web.queries import Paging
from dbml.web.schemas import Page, Row

# With one for predictions, these fill SQLAlchemy's pool of five, so no request has to open a connection.
READING_CONNECTIONS = 4
MOST_WAIT_SECONDS = 20


class Reader:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._connections = asyncio.Semaphore(READING_CONNECTIONS)

    async def read[Result](self, work: Callable[[Session], Result]) -> Result:
        """Run `work` on one snapshot. Requests queue without a thread, so a slow database stalls no static file."""
        async with turn_at(self._connections, HTTPException(503, "The database is too slow to answer. Try again.")):
            return await run_in_threadpool(self._read, work)

    async def page[Shape: Row](self, shape: type[Shape], statement: str, query: Paging) -> Page[Shape]:
        return await self.read(lambda session: page_of(shape, select_page(session, statement, query), query))

    def _read[Result](self, work: Callable[[Session], Result]) -> Result:
        if self.database.is_new_file:
            raise HTTPException(503, f"{self.database.name} is gone. Put the file back.")
        try:
            # Not `reading`: its check of the version reads tables, and the BI role sees only views.
            with self.database.connect() as connection:
                session = Session(connection, self.database.settings)
                session.run("schema/transactions#begin_reading")
                return work(session)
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


def select(session: Session, statement: str, **parameters: object) -> Sequence[RowMapping]:
    """The rows of a statement in sql/web/, under the conditions of the parameters that are not None."""
    given = {name: value for name, value in parameters.items() if value is not None}
    statements = render(f"web/{statement}", session.dialect, given=tuple(given))
    (result,) = session.execute(statements, {"threshold": session.settings.alert_probability, **given})
    return result.mappings().all()


def select_page(session: Session, statement: str, query: Paging, **parameters: object) -> Sequence[RowMapping]:
    """One row more than the page holds tells whether another follows, without counting them all."""
    filters = {name: int(value) if isinstance(value, bool) else value for name, value in query}
    return select(session, statement, **filters, **parameters, skipped=query.offset, fetched=query.limit + 1)


def page_of[Shape: Row](shape: type[Shape], rows: Sequence[Mapping[Any, Any]], query: Paging) -> Page[Shape]:
    items = [shape.model_validate(dict(row)) for row in rows[: query.limit]]
    return Page(items=items, next_offset=query.offset + query.limit if len(rows) > query.limit else None)


async def _reader_of(request: Request) -> Reader:
    reader: Reader = request.app.state.reader
    return reader


Views = Annotated[Reader, Depends(_reader_of)]
