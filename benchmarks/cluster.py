"""Past one process: a real Dask scheduler and workers on loopback, and several copies of `dbml run`, on PostgreSQL.

    python -m benchmarks.cluster [--part matrix|risk|ticks] [--rows 1000000] [--measure-rows 100000] [--compare]

- matrix: as in training, but with no cap: the workers read 700 stored features, and XGBoost fits them all.
- risk: `risk train --dask` and `risk backtest --dask`, on measure rows that give over 700 features.
- ticks: one copy of `dbml run` with 10,000 open cases, then several, then one killed in the middle of a tick.

`--compare` repeats the first two without the cluster. All data is simulated.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.harness import describe_machine, print_table, throwaway_database, timed
from dbml.cluster.boosting import Block, spread, train_booster
from dbml.cluster.executor import map_batches
from dbml.cluster.shares import on_cluster
from dbml.database.claims import claim
from dbml.database.connection import Database
from dbml.models.management import promote
from dbml.models.training import train
from dbml.monitoring.tick import score
from dbml.operations.scheduler import PERIODIC_JOBS
from dbml.risk import training as risk_training
from dbml.risk.backtest import backtest
from dbml.risk.features import feature_names
from dbml.risk.model import INCIDENT_RISK
from dbml.simulation.telemetry import LOST_ROW_SHARE, Telemetry
from dbml.sources.load import load_table
from tests.support.cluster import loopback_cluster

FEATURE_COUNT, BLOCK_ROWS, ROUNDS = 700, 10_000, 10
PARAMETERS = {"objective": "binary:logistic", "max_depth": 4, "max_bin": 64, "nthread": 1}
# Each measure gives 17 features.
MEASURE_COUNT, DAYS = 41, 60
PROCESS_COUNT, PAST_RUNS, STEP_COUNT, STEP_SECONDS = 100, 40, 6, 1800
TICK_LINE = re.compile(r"^(\S+ \S+) INFO Scored \d+ open cases as of (\S+)\.$", re.MULTILINE)


def store_matrix(database, block_count):
    """A byte a cell, packed, since computing this many features in SQL would take most of the time."""
    rng = np.random.default_rng(0)
    with database.connect() as connection:
        connection.exec_driver_sql("create unlogged table blocks (number integer primary key, cells bytea)")
        connection.exec_driver_sql("alter table blocks alter cells set storage external")
        for number in range(block_count):
            connection.exec_driver_sql(
                "insert into blocks values (%s, %b)", (number, rng.bytes(BLOCK_ROWS * FEATURE_COUNT))
            )
        connection.commit()


def read_block(session, number):
    cursor = session.connection.connection.driver_connection.cursor(binary=True)
    (cells,) = cursor.execute("select cells from blocks where number = %s", (number,)).fetchone()
    features = np.frombuffer(cells, np.uint8).reshape(BLOCK_ROWS, FEATURE_COUNT).astype(np.float32)
    noise = np.random.default_rng(number).normal(0, 30, BLOCK_ROWS)
    return Block(features, (features[:, 0] + features[:, -1] + noise > 350).astype(np.float32))


def read_blocks(session, count):
    features, targets, *_ = zip(*map_batches(session, read_block, range(count)), strict=True)
    return Block(np.concatenate(features), np.concatenate(targets))


def time_matrix(database, ways, options):
    block_count = max(options.rows // BLOCK_ROWS, 2)
    size = f"{block_count * BLOCK_ROWS:,} by {FEATURE_COUNT}"
    yield {"work": f"store a matrix, {size}", "s": timed(store_matrix, database, block_count + 1)[1]}
    for way, address in ways.items():
        with on_cluster(database, address), database.reading() as session:
            block, seconds = timed(read_blocks, session, block_count)
            yield {"work": "read it", "where": way, "s": seconds}
            booster, seconds = timed(lambda rows: train_booster(PARAMETERS, *spread(rows), ROUNDS), block)
            unseen = read_block(session, block_count)
        accuracy = np.mean((booster.inplace_predict(unseen.features) > 0.5) == unseen.targets)
        yield {"work": f"fit {ROUNDS} trees", "where": way, "s": seconds, "result": f"accuracy {accuracy:.4f}"}
        del block


def time_risk(database, ways, options):
    entity_count = max(round(options.measure_rows / (DAYS * 24 * (1 - LOST_ROW_SHARE))), 1)
    fleet = Telemetry(entity_count=entity_count, days=DAYS, measure_count=MEASURE_COUNT)
    seconds = timed(fleet.load, database)[1]
    with database.reading() as session:
        result = f"{len(feature_names(session))} features"
    yield {"work": f"simulate and load {MEASURE_COUNT} measures", "s": seconds, "result": result}
    for way, address in ways.items():
        with on_cluster(database, address):
            training, seconds = timed(risk_training.train, database, INCIDENT_RISK, fleet.end - timedelta(days=15))
        assert training.model_id, training.message
        yield {"work": "risk train", "where": way, "s": seconds}
    for way, address in ways.items():
        with on_cluster(database, address):
            found, seconds = timed(backtest, database, fleet.start)
        yield {"work": "risk backtest", "where": way, "s": seconds, "result": f"{found.moment_count:,} moments"}


def open_cases(count):
    """A log up to now, in which each process has some past runs and many open ones."""
    rng, now = np.random.default_rng(0), time.time()
    runs, processes = np.divmod(np.arange(PROCESS_COUNT * PAST_RUNS + count), PROCESS_COUNT)
    starts = np.where(runs < PAST_RUNS, now - (runs + 1) * 86_400, now - rng.uniform(60, 2 * STEP_SECONDS, len(runs)))
    lengths = STEP_SECONDS * rng.lognormal(0, 0.2, (len(runs), STEP_COUNT)) * rng.lognormal(0, 0.15, (len(runs), 1))
    ends = starts[:, None] + lengths.cumsum(axis=1)
    rows = [(f"step_{step}", "start", (ends - lengths)[:, step]) for step in range(STEP_COUNT)]
    rows += [(f"step_{step}", "complete", ends[:, step]) for step in range(STEP_COUNT)] + [
        (None, "case_end", ends[:, -1])
    ]
    cases = pd.DataFrame({"process": np.char.add("process_", processes.astype(str)), "case_id": runs.astype(str)})
    log = pd.concat(cases.assign(activity=name, event_type=kind, occurred_at=at.round()) for name, kind, at in rows)
    log = log[log["occurred_at"] < now]
    return log.assign(occurred_at=pd.to_datetime(log["occurred_at"], unit="s", utc=True))


def time_ticks(database, _ways, options):
    load_table(database, open_cases(options.open_cases), "log")
    promote(database, train(database, most_moments=2000).model_id)
    done = score(database)
    # Only the ticks are timed.
    for job in PERIODIC_JOBS:
        claim(database, job)
    every, work = options.every, f"tick with {done.open_case_count:,} open cases"
    command = [sys.executable, "-m", "dbml", "run", "--every", f"{every}s", "--db", str(database.url)]
    with ExitStack() as stack:
        log = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "log"
        errors = stack.enter_context(log.open("a"))

        def start():
            process = stack.enter_context(subprocess.Popen(command, stderr=errors, env=os.environ | {"TZ": "UTC"}))
            stack.callback(process.kill)
            return process

        def next_ticks(count):
            """Seconds from the start of each one's slot to the end of its last stage."""
            before, deadline = len(TICK_LINE.findall(log.read_text())), time.monotonic() + 300
            while len(lines := TICK_LINE.findall(log.read_text())[before:]) < count:
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            return [
                datetime.fromisoformat(ended).replace(tzinfo=UTC).timestamp()
                - datetime.fromisoformat(began).timestamp() // every * every
                for ended, began in lines
            ]

        first = start()
        yield {"work": work, "where": "1 copy", "s": median(next_ticks(3)[1:])}
        for _ in range(options.workers - 1):
            start()
        seconds = median(next_ticks(3)[1:])
        with database.connect() as connection:
            split = connection.exec_driver_sql("select case_count from dbml_workers order by 1").scalars().all()
        yield {"work": work, "where": f"{options.workers} copies", "s": seconds, "result": f"shares of {split}"}
        time.sleep(every - time.time() % every + seconds / 4)
        first.kill()
        yield {"work": work, "where": "one is killed during it", "s": next_ticks(1)[0]}


PARTS = {"matrix": time_matrix, "risk": time_risk, "ticks": time_ticks}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--part", choices=PARTS, help="only this one")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--measure-rows", type=int, default=100_000, help="a million take a few minutes more")
    parser.add_argument("--open-cases", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--every", type=int, default=10, help="seconds between ticks: more than one takes")
    parser.add_argument("--compare", action="store_true", help="also without the cluster")
    options = parser.parse_args()
    print(describe_machine())
    rows = []
    for name in [options.part] if options.part else PARTS:
        with ExitStack() as stack:
            database = stack.enter_context(Database(stack.enter_context(throwaway_database("postgresql"))))
            ways = {}
            if name != "ticks":
                ways[f"{options.workers} Dask workers"] = stack.enter_context(loopback_cluster(options.workers)).address
            rows += PARTS[name](database, ways | ({"one process": None} if options.compare else {}), options)
    print_table(rows)


if __name__ == "__main__":
    main()
