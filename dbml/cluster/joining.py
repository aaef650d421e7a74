"""Connects to a Dask scheduler, and checks that its workers can do the work before any is sent."""

import platform
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import dask
from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from dbml.cluster.remote import Cluster
from dbml.database.connection import Database
from dbml.errors import DbmlError

WAIT_SECONDS = 10
# What is pickled between the machines, or decides a result.
MUST_MATCH = (
    "dbml-forecast", "dask", "distributed", "numpy", "onnxruntime", "pandas", "pyarrow", "scikit-learn", "sqlalchemy",
    "xgboost",
)  # fmt: skip


@contextmanager
def join(database: Database, address: str) -> Iterator[Cluster]:
    # A wrong URL or schema is this machine's to report, and connecting finds the schema's name.
    with database.reading():
        pass
    url, settings = database.url, database.settings.model_copy(update={"schema_name": database.schema})
    if database.dialect == "sqlite":
        url = url.set(database=str(Path(url.database or "").resolve()))
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2 GB"}), _connect(address) as client:
        try:
            _require_workers(client, address)
            _require_same_versions(client)
            if database.dialect == "sqlite":
                _require_same_file(client, Path(url.database or ""))
            yield Cluster(client, url, settings)
        except KilledWorker:
            raise DbmlError(
                f"Several Dask workers at {address} died on the same share. See their logs; they may need more memory."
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
