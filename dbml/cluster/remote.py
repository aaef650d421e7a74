"""Connects to a Dask scheduler, checks that its workers can do the work, and hands them batches."""

import platform
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import repeat
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from dbml.database.connection import Database, ReadingSession
from dbml.database.session import Session
from dbml.errors import DbmlError

ADDRESS = re.compile(r"(\w+://)?([\w.-]+|\[[\w:.%]+\])(:\d+)?[/\d]*")
WAIT_SECONDS = 10
# What is pickled between the machines, or decides a result.
MUST_MATCH = (
    "dbml-forecast", "dask", "distributed", "numpy", "onnxruntime", "pandas", "pyarrow", "scikit-learn", "sqlalchemy",
    "xgboost",
)  # fmt: skip


@dataclass(frozen=True, repr=False)
class Cluster(Executor):
    client: Client
    database: Database

    def width(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def reader[Batch, Result](
        self, session: Session, work: Callable[[Session, Batch], Result]
    ) -> Callable[[Batch], Result]:
        """On PostgreSQL, every worker sees the very rows that `session` sees."""
        snapshot = session.export_snapshot() if isinstance(session, ReadingSession) else None
        return partial(_read, self.database, snapshot, work)

    def hand_out[Batch, Result](self, work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
        """`work` may carry a model, so it travels once: as a task, which unlike scattered data outlives a worker."""
        return self.map(dbml_batch, repeat(self.submit(dbml_work, work)), batches, buffersize=2 * self.width())

    def submit(self, work: Callable[..., object], /, *arguments: Any, **options: Any) -> Any:
        return self.client.submit(work, *arguments, pure=False, **options)


# Dask names its tasks after these two.
def dbml_work[Value](work: Value) -> Value:
    return work


def dbml_batch[Batch, Result](work: Callable[[Batch], Result], batch: Batch) -> Result:
    return work(batch)


def _read[Batch, Result](
    database: Database, snapshot: str | None, work: Callable[[Session, Batch], Result], batch: Batch
) -> Result:
    """Runs on a worker, and leaves no connection open there."""
    with copy(database) as own, own.reading(snapshot) as session:
        return work(session, batch)


@contextmanager
def join(database: Database, address: str) -> Iterator[Cluster]:
    # A wrong URL or schema is this machine's to report, and connecting finds the schema's name.
    with database.reading():
        pass
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2 GB"}), _connect(address) as client:
        try:
            _require_workers(client, address)
            _require_same_versions(client)
            if database.dialect == "sqlite":
                _require_same_file(client, Path(database.url.database or "").resolve())
            yield Cluster(client, database)
        except KilledWorker:
            raise DbmlError(
                f"Several Dask workers at {address} died on the same batch. See their logs; they may need more memory."
            ) from None
        except CancelledError, CommClosedError:
            raise DbmlError(
                f"The Dask cluster at {address} lost its scheduler, or a worker that held data. Try again."
            ) from None


def _connect(address: str) -> Client:
    advice = "Give the address that `dask scheduler` prints, such as tcp://host:8786."
    if not address.strip():
        # Dask would start a cluster of its own.
        raise DbmlError(f"The Dask address is empty. {advice}")
    if not ADDRESS.fullmatch(address):
        raise DbmlError(f"Cannot read the Dask address, which takes no user or password. {advice}")
    try:
        return Client(address, timeout=WAIT_SECONDS, name="dbml")
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise DbmlError(f"Cannot reach a Dask scheduler at {address}: {error}. {advice}") from None


def _require_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise DbmlError(f"The Dask scheduler has no workers. Start some with `dask worker {address}`.") from None


def _require_same_versions(client: Client) -> None:
    # Dask sends an inner function whole, so it also runs where dbml is not installed.
    def versions(names: tuple[str, ...] = MUST_MATCH) -> dict[str, str]:
        found = {"Python": ".".join(platform.python_version_tuple()[:2])}
        for name in names:
            for distribution in (name, f"{name}-cpu"):
                with suppress(PackageNotFoundError):
                    found[name] = version(distribution)
            found.setdefault(name, "missing")
        return found

    ours = versions()
    machines = {f"worker {name}": found for name, found in client.run(versions).items()}
    # XGBoost keeps track of a fit from inside the scheduler.
    for machine, theirs in (machines | {"scheduler": client.run_on_scheduler(versions)}).items():
        if faults := [
            f"{name} is {theirs[name]} there and {ours[name]} here" for name in ours if theirs[name] != ours[name]
        ]:
            raise DbmlError(f"The Dask {machine} differs: {'; '.join(faults)}. Install the same versions everywhere.")


def _require_same_file(client: Client, path: Path) -> None:
    """A copy would give stale rows, and SQLite's locks do not work over a network."""

    def identity() -> tuple[int, int] | None:
        return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None

    for worker, theirs in client.run(identity).items():
        if theirs != identity():
            raise DbmlError(
                f"The Dask worker {worker} cannot see the SQLite file {path}. "
                "Run the workers on this machine, or use PostgreSQL or Oracle."
            )
