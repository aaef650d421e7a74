"""Hands shares to the workers of a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future
from sqlalchemy import URL

from dbml.database.connection import Database, ReadingSession
from dbml.database.session import Session
from dbml.read_ahead import read_ahead
from dbml.settings import Settings


# Dask prints a task's arguments in its logs and on its dashboard, and this one holds the password.
@dataclass(frozen=True, repr=False)
class Reader[Share, Result]:
    """Runs on a worker, and leaves no connection open there."""

    url: URL
    settings: Settings
    snapshot: str | None
    work: Callable[[Session, Share], Result]

    def __call__(self, share: Share) -> Result:
        with Database(self.url, self.settings) as database, database.reading(self.snapshot) as session:
            return self.work(session, share)


@dataclass(frozen=True, repr=False)
class Cluster:
    client: Client
    url: URL
    settings: Settings

    def width(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def reader[Share, Result](
        self, session: Session, work: Callable[[Session, Share], Result]
    ) -> Reader[Share, Result]:
        """On PostgreSQL, every worker sees the very rows that `session` sees."""
        snapshot = session.export_snapshot() if isinstance(session, ReadingSession) else None
        return Reader(self.url, self.settings, snapshot, work)

    def map[Share, Result](self, work: Callable[[Share], Result], shares: Iterable[Share]) -> Iterator[Result]:
        return (future.result() for future in read_ahead(_submit(self.client, work, shares), 2 * self.width()))


def _submit(client: Client, work: Callable[[Any], Any], shares: Iterable[object]) -> Iterator[Future[Any]]:
    """`work` may carry a model, so it travels once: as a task, which unlike scattered data outlives a worker."""
    sent = client.submit(dbml_work, work, pure=False)
    return (client.submit(dbml_share, sent, share, pure=False) for share in shares)


# Dask names its tasks after these two.
def dbml_work[Value](work: Value) -> Value:
    return work


def dbml_share[Share, Result](work: Callable[[Share], Result], share: Share) -> Result:
    return work(share)
