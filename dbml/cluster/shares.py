"""Says which Dask cluster, if any, the executor hands its batches to."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING

from dbml.database.connection import Database
from dbml.errors import DbmlError

if TYPE_CHECKING:
    from dbml.cluster.remote import Cluster

MOST_THREADS = min(4, os.cpu_count() or 1)
# Each connection first makes its own work tables, which fewer moments do not repay.
LEAST_MOMENTS_FOR_THREADS = 2000

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
current_cluster = _cluster.get


@contextmanager
def on_cluster(database: Database, address: str | None) -> Iterator[None]:
    """Inside the block, batches go to the workers of the Dask scheduler at `address`. With None, nothing changes."""
    if address is None:
        yield
        return
    if not (find_spec("dask") and find_spec("distributed")):
        raise DbmlError('--dask needs Dask, which is not installed. In the dbml folder, run: pip install ".[dask]"')
    from dbml.cluster.remote import join

    with join(database, address) as cluster, _cluster.set(cluster):
        yield


def width() -> int:
    """How many batches `side_by_side` works on at once."""
    cluster = current_cluster()
    return cluster.width() if cluster else 1


def thread_count(moment_count: int) -> int:
    return MOST_THREADS if moment_count > LEAST_MOMENTS_FOR_THREADS else 1


def share_size(count: int, most: int) -> int:
    """How many of `count` things go in a batch: at most `most`, and few enough to keep every worker equally busy."""
    workers = width()
    if current_cluster() is None and (threads := thread_count(count)) > 1:
        # Threads have one machine's memory between them.
        workers, most = threads, max(1, most // threads)
    rounds = max(1, math.ceil(count / (most * workers)))
    return max(1, math.ceil(count / (rounds * workers)))


def side_by_side[Batch, Result](work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """The results in order: from Dask inside `on_cluster`, and otherwise made here, one at a time."""
    cluster = current_cluster()
    return cluster.hand_out(work, batches) if cluster else map(work, batches)
