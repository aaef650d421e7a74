"""Says which Dask cluster, if any, the executor hands its batches to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING

from dbml.database.connection import Database
from dbml.errors import DbmlError

if TYPE_CHECKING:
    from dbml.cluster.remote import Cluster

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
