"""The one place where work is handed out. Inside `on_cluster` it goes to Dask, and otherwise it runs in this process.

What is handed out must pickle: a function of a module, or a `functools.partial` of one.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import TYPE_CHECKING

from dbml.database.connection import Database, ReadingSession
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.read_ahead import read_ahead

if TYPE_CHECKING:
    from dbml.cluster.remote import Cluster


MOST_THREADS = min(4, os.cpu_count() or 1)
# Each connection first makes its own work tables, which fewer moments do not repay.
LEAST_MOMENTS_FOR_THREADS = 2000

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(database: Database, address: str | None) -> Iterator[None]:
    """Inside the block, shares go to the workers of the Dask scheduler at `address`. With None, nothing changes."""
    if address is None:
        yield
        return
    if not (find_spec("dask") and find_spec("distributed")):
        raise DbmlError('--dask needs Dask, which is not installed. In the dbml folder, run: pip install ".[dask]"')
    from dbml.cluster.joining import join

    with join(database, address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def current_cluster() -> Cluster | None:
    return _cluster.get()


def width() -> int:
    """How many shares can be worked on at once."""
    cluster = _cluster.get()
    return cluster.width() if cluster else 1


def thread_count(moment_count: int) -> int:
    return MOST_THREADS if moment_count > LEAST_MOMENTS_FOR_THREADS else 1


def share_size(count: int, most: int) -> int:
    """How many of `count` things go in a share: at most `most`, and few enough to keep every worker equally busy."""
    workers = width()
    if _cluster.get() is None and (threads := thread_count(count)) > 1:
        # Threads have one machine's memory between them.
        workers, most = threads, max(1, most // threads)
    rounds = max(1, math.ceil(count / (most * workers)))
    return max(1, math.ceil(count / (rounds * workers)))


def side_by_side[Share, Result](work: Callable[[Share], Result], shares: Iterable[Share]) -> Iterator[Result]:
    """The results in order, made only a little ahead of their reader."""
    cluster = _cluster.get()
    return cluster.map(work, shares) if cluster else map(work, shares)


def map_shares[Share, Result](
    session: Session, work: Callable[[Session, Share], Result], shares: Iterable[Share]
) -> Iterator[Result]:
    """The same for work that reads the database.

    A worker or thread has its own session, so `work` sees only committed rows, and must fill its own work tables.
    """
    if cluster := _cluster.get():
        return cluster.map(cluster.reader(session, work), shares)
    if MOST_THREADS > 1 and isinstance(session, ReadingSession):
        rest = iter(shares)
        first = list(islice(rest, 2))
        shares = chain(first, rest)
        if len(first) > 1:
            return _in_threads(session, work, shares)
    return map(partial(work, session), shares)


def _in_threads[Share, Result](
    session: ReadingSession, work: Callable[[Session, Share], Result], shares: Iterable[Share]
) -> Iterator[Result]:
    """The work is mostly the database's, and Python's lock is free meanwhile."""
    snapshot = session.export_snapshot()

    def read(share: Share) -> Callable[[], Result]:
        with ExitStack() as stack:
            try:
                own = stack.enter_context(session.database.reading(snapshot))
            except DbmlError:
                # The role may open no more connections, so the caller does this share on its own.
                return partial(work, session, share)
            result = work(own, share)
        return lambda: result

    with ThreadPoolExecutor(MOST_THREADS) as threads:
        futures = (threads.submit(read, share) for share in shares)
        yield from (future.result()() for future in read_ahead(futures, MOST_THREADS))
