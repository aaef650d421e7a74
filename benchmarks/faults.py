"""Disturb loads, ticks and training, and check that the end state equals an undisturbed run's.

The faults are kills at random points, the same work twice at once, a server crash, and a locked or full SQLite file.
All the while a reader checks that the board is one that a whole tick wrote. Run it as `python -m benchmarks.faults`.
"""

import argparse
import multiprocessing
import os
import random
import resource
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from threading import Event, Thread

import pandas as pd
import pyarrow.parquet as pq
from sqlalchemy.exc import DBAPIError

from benchmarks import harness
from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.errors import DbmlError
from dbml.models.training import train
from dbml.monitoring.tick import score
from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions
from tests.support.estate import ESTATE, FEW_MOMENTS, busiest_moment
from tests.support.postgres import throwaway_server

BOARD = "select scored_at, case_key, remaining_seconds, remaining_high_seconds from dbml_predictions order by case_key"
RESULTS = {
    "cases": "*",
    "steps": "*",
    "weekday_stats": "*",
    "predictions": "*",
    "prediction_history": "*",
    "accuracy": "*",
    "anomalies": "*",
    "forecast": "*",
    "runs": "*",
    "events": "*",
    "models": "model_id, family, status, mae_seconds",
}
# Forking from a server that has the libraries loaded puts the kills in dbml's work, not in Python's start.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["benchmarks.faults", "dbml.learning.families.boosting", "tests.support.preloaded"])


@dataclass(frozen=True)
class Step:
    kind: str
    moment: datetime
    file: Path | None = None

    def run(self, url: str, largest_file: int | None = None) -> None:
        if largest_file:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        try:
            with Database(url) as database:
                if self.kind == "load":
                    load_files(database, [self.file])
                elif self.kind == "train":
                    train(database, self.moment, most_moments=FEW_MOMENTS)
                else:
                    score(database, self.moment)
        except DbmlError, DBAPIError, OSError:
            os._exit(1)

    def start(self, *arguments: object) -> multiprocessing.Process:
        process = PROCESSES.Process(target=self.run, args=arguments)
        process.start()
        return process


def plan_steps(folder: Path, tick_count: int) -> list[Step]:
    steps, loaded = [], None
    for number in range(tick_count):
        moment = busiest_moment() + timedelta(seconds=45 * number)
        if len(events := ESTATE.events(since=loaded, until=moment)):
            pq.write_table(events, folder / f"{number}.parquet")
            steps.append(Step("load", moment, folder / f"{number}.parquet"))
        if number == 1:
            steps.append(Step("train", moment - timedelta(hours=1)))
        steps.append(Step("tick", moment))
        loaded = moment
    return steps


@contextmanager
def new_database(dialect: str) -> Iterator[tuple[Database, Callable[[], None] | None]]:
    """A migrated database, and the way to crash its server."""
    if dialect == "sqlite":
        with harness.throwaway_database(dialect) as url, Database(url) as database:
            yield database, None
    else:
        with throwaway_server({"fsync": "off"}) as server, Database(server.url()) as database:
            migrate(database)
            yield database, server.crash_and_restart


def read(database: Database, query: str) -> list[tuple]:
    with database.connect() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(query)]


def end_state(database: Database) -> dict[str, pd.DataFrame]:
    frames = {name: pd.DataFrame(read(database, f"select {cells} from dbml_{name}")) for name, cells in RESULTS.items()}
    return {name: frame.sort_values(list(frame.columns), ignore_index=True) for name, frame in frames.items()}


def finish(process: multiprocessing.Process) -> bool:
    process.join()
    return process.exitcode == 0


@contextmanager
def watching(database: Database, boards: Counter) -> Iterator[None]:
    def watch() -> None:
        while not stop.wait(0.01):
            with suppress(DbmlError, DBAPIError):  # the server is down for a moment
                board = tuple(read(database, BOARD))
                # The board is rightly empty until the first tick commits.
                if board or boards:
                    boards[board] += 1

    stop = Event()
    (thread := Thread(target=watch)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def disturb(database: Database, step: Step, fault: str, delay: float, crash: Callable[[], None] | None) -> bool:
    """Run the step under one fault, and say whether the fault met it while it was at work."""
    url = str(database.url)
    if fault == "locked file":
        with closing(sqlite3.connect(database.url.database, isolation_level=None)) as other_program:
            other_program.execute("begin immediate")
            process = step.start(url)
            time.sleep(1)
        assert finish(process), "a lock that is released in time must fail nothing"
        return True
    if fault == "full file":
        read(database, "pragma wal_checkpoint(truncate)")
        return not finish(step.start(url, 40_000))
    process = step.start(url)
    if fault == "twice at once":
        assert all([finish(step.start(url)), finish(process)]), "both copies must succeed"
        return True
    process.join(delay)
    was_at_work = process.is_alive()
    crash() if fault == "server crash" else process.kill()
    process.join()
    return was_at_work


def fault_run(dialect: str, kill_count: int, tick_count: int, seed: int) -> Counter:
    """Raise AssertionError on any difference. Otherwise, count what was done."""
    rng, done, seen_boards = random.Random(seed), Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        steps, seconds, whole_boards = plan_steps(Path(folder), tick_count), {}, set()
        with new_database(dialect) as (database, _):
            load_schedules(database)
            for step in steps:
                process = step.start(str(database.url))
                is_done, seconds[step] = harness.timed(finish, process)
                assert is_done, step
                if step.kind == "tick":
                    whole_boards.add(tuple(read(database, BOARD)))
            expected = end_state(database)
        assert all(whole_boards), "the scenario must keep cases open"

        others = ["twice at once", *(["locked file", "full file"] if dialect == "sqlite" else ["server crash"])]
        with new_database(dialect) as (database, crash), watching(database, seen_boards):
            load_schedules(database)
            for number, step in enumerate(steps):
                # A third of the kills for each kind of work. One that comes after the step has ended does not count.
                kills = ["kill"] * -(-kill_count // (3 * sum(other.kind == step.kind for other in steps)))
                faults, latest = [*kills, others[number % len(others)]], seconds[step]
                rng.shuffle(faults)
                for fault in faults:
                    while not (has_hit := disturb(database, step, fault, delay := rng.uniform(0, latest), crash)):
                        if fault == "full file":  # a step that is already done writes too little to fill it
                            break
                        latest = delay
                    done[f"kills of a {step.kind}" if fault == "kill" else fault] += has_hit
                assert finish(step.start(str(database.url))), step
            found = end_state(database)

    assert set(seen_boards) <= whole_boards, "the reader saw a board that no whole tick wrote"
    for name, frame in expected.items():
        pd.testing.assert_frame_equal(found[name], frame, obj=f"dbml_{name}")
    return done + Counter({"boards read": seen_boards.total()})


def load_schedules(database: Database) -> None:
    load_table(database, ESTATE.schedules(), "schedules", LoadOptions(kind="schedules"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="at least this many on each database")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--database", choices=harness.DIALECTS, help="only this one")
    options = parser.parse_args()
    dialects = [options.database] if options.database else harness.DIALECTS
    harness.print_table([{"database": name, **fault_run(name, options.kills, 6, options.seed)} for name in dialects])
    print("Each end state equals the undisturbed run's, and the reader saw only whole boards.")


if __name__ == "__main__":
    main()
