"""What the benchmarks share: throwaway databases, a simulated log, measuring a step and printing a table."""

import hashlib
import inspect
import math
import multiprocessing
import os
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from threading import Event
from typing import Any, Protocol

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import dbml.simulation
from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.simulation.events import SCHEMA
from dbml.simulation.history import Simulation
from tests.support.postgres import throwaway_server

DIALECTS = ("sqlite", "postgresql")
ROWS_PER_DAY = 26_700  # of the default estate
# Logs of every size end together, and in the past: rows dated in the future would be taken for a wrong clock.
LOG_END = date(2024, 5, 30)
CACHE = Path(tempfile.gettempdir()) / f"dbml-benchmarks-{os.getuid()}"


@dataclass(frozen=True)
class Measurement:
    result: Any
    seconds: float
    peak_megabytes: float


@contextmanager
def throwaway_database(dialect: str) -> Iterator[str]:
    """Yield the URL of a new, migrated database with the default settings and durability."""
    if dialect == "sqlite":
        with tempfile.TemporaryDirectory(prefix="dbml-sqlite-") as folder:
            yield _migrated(f"sqlite:///{folder}/dbml.db")
    else:
        with throwaway_server() as server:
            yield _migrated(server.create_database("benchmark"))


def _migrated(url: str) -> str:
    with Database(url) as database:
        migrate(database)
    return url


def simulation_of(rows: int) -> Simulation:
    """The default estate of 100 chains, for as many days as give about this many rows."""
    days = math.ceil(rows / ROWS_PER_DAY)
    return Simulation(days=days, first_day=LOG_END - timedelta(days))


class Source(Protocol):
    def event_batches(self) -> Iterator[pa.Table]: ...


def simulated_log(source: Source) -> Path:
    """Return a Parquet file of the whole log."""
    return split_log(source, 0)[0]


def split_log(source: Source, last_rows: int) -> tuple[Path, pd.DataFrame]:
    """A Parquet file of the log without its last rows, and those rows. Both are kept until the simulator changes."""
    code = [path.read_text() for path in sorted(Path(dbml.simulation.__file__).parent.glob("*.py"))]
    name = hashlib.sha256(repr([source, last_rows, code, inspect.getsource(type(source))]).encode()).hexdigest()[:16]
    path, tail_path = CACHE / f"log-{name}.parquet", CACHE / f"tail-{name}.parquet"
    if not path.exists():
        CACHE.mkdir(mode=0o700, exist_ok=True)
        unfinished, tail = path.with_suffix(f".{os.getpid()}"), SCHEMA.empty_table()
        with pq.ParquetWriter(unfinished, SCHEMA) as writer:
            for batch in source.event_batches():
                rows = pa.concat_tables([tail, batch])
                kept_count = max(len(rows) - last_rows, 0)
                writer.write_table(rows.slice(0, kept_count))
                tail = rows.slice(kept_count)
        pq.write_table(tail, tail_path)
        unfinished.replace(path)
    return path, pd.read_parquet(tail_path).astype({"row_count": "Int64"})


def measure(step: Callable[..., Any], *arguments: Any) -> Measurement:
    """Run a module-level function in a new process. The memory includes its children's, not the server's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_here, step, *arguments).result()


def _measure_here(step: Callable[..., Any], *arguments: Any) -> Measurement:
    done = Event()
    with ThreadPoolExecutor(1) as watcher:
        with_children = watcher.submit(_peak_bytes_with_children, done)
        try:
            result, seconds = timed(step, *arguments)
        finally:
            done.set()
    # Not getrusage: its peak starts at the parent's.
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return Measurement(result, seconds, max(int(kilobytes) * 1024, with_children.result()) / 1e6)


def _peak_bytes_with_children(done: Event) -> int:
    """SQLite's refresh works in child processes. One that has only just forked still shows its parent's memory."""
    own, peak = psutil.Process(), 0
    while not done.wait(0.25):
        with suppress(psutil.Error):
            children = [child for child in own.children() if child.cmdline() != own.cmdline()]
            peak = max(peak, sum(process.memory_info().rss for process in (own, *children)))
    return peak


def timed(step: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return step(*arguments, **options), time.perf_counter() - started


def describe_machine() -> str:
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    return f"{platform.machine()}, {cores} cores, load average {load:.1f}, Python {platform.python_version()}"


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Print the rows as Markdown, ready for docs/benchmarks.md."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([_cell(row.get(column, "")) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths, strict=True)), "|")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
