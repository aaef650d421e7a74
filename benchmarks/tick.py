"""Time a warm tick on a large simulated log beside the pandas way, and the load and training before it.

A tick here is all the work for 1,000 new rows with 100 cases open: loading them, refreshing and scoring.
On PostgreSQL, the stored procedure is then timed beside the Python tick. Run it as `python -m benchmarks.tick`.
"""

import argparse
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sqlalchemy import Engine

from benchmarks import harness, pandas_way
from benchmarks.harness import measure, timed
from dbml.database.connection import Database
from dbml.operations.job import install_job
from dbml.simulation.history import Simulation
from dbml.sources.load import load_files, load_table
from dbml.times import to_ms

NEW_ROWS = 1000
SHARE_DONE = 0.75  # of each open case, at the last tick
PANDAS_WAYS = {"pandas way": pandas_way.read_plain_log, "pandas on integer keys": pandas_way.read_log}
RACE_TICKS = 12


def live_batches(simulation: Simulation, log: Path, count: int) -> list[pd.DataFrame]:
    """Return the rows that open one case of every chain, and then `count` batches that keep them all open.

    The estate never runs all its chains at once, so each chain's latest clean run is repeated, shifted to overlap.
    """
    latest = simulation.truth().query("state == 'finished' and error_count == 0 and ended_at <= @simulation.end")
    latest = latest.groupby("process").tail(1)[["process", "case_id", "started_at", "ended_at"]]
    rows = pq.read_table(log, filters=[("case_id", "in", latest["case_id"].tolist())]).to_pandas().merge(latest)
    since_cut = rows["occurred_at"] - rows["started_at"] - (rows["ended_at"] - rows["started_at"]) * SHARE_DONE
    rows["occurred_at"] = simulation.end + timedelta(hours=6) + since_cut.dt.round("s")
    rows = rows[since_cut <= timedelta(0)].drop(columns=["started_at", "ended_at"]).drop_duplicates()
    rows = rows.assign(case_id="live").astype({"row_count": "Int64"}).sort_values("occurred_at", kind="stable")

    is_first = ~rows["process"].duplicated()
    later = rows[~is_first].tail(count * NEW_ROWS)
    if len(later) < count * NEW_ROWS:
        raise SystemExit(f"The open cases have rows for only {len(later) // NEW_ROWS - 1} ticks. Lower --ticks.")
    # A short run would begin after the first tick, so its first step starts early instead.
    opening = rows.drop(later.index)
    opening["occurred_at"] = opening["occurred_at"].clip(upper=later["occurred_at"].iloc[0])
    return [opening, *(later.iloc[start : start + NEW_ROWS] for start in range(0, len(later), NEW_ROWS))]


def load_log(url: str, log: Path) -> None:
    load_files(Database(url), [log])


def train_model(url: str, until: datetime) -> None:
    from dbml.models.training import train  # here, to keep its libraries out of the other steps' memory

    train(Database(url), until=until)


def run_ticks(url: str, batches: list[pd.DataFrame]) -> pd.DataFrame:
    from dbml.monitoring.tick import score

    database = Database(url)
    ticks = []
    for number, batch in enumerate(batches):
        _, load_seconds = timed(load_table, database, batch, f"batch {number}")
        _, score_seconds = timed(score, database, as_of=batch["occurred_at"].max().to_pydatetime())
        with database.connect() as connection:
            scored = connection.exec_driver_sql("select count(*) from dbml_predictions where case_id = 'live'").scalar()
        ticks.append({"load": load_seconds, "score": score_seconds, "scored": scored})
    return pd.DataFrame(ticks)


def race_the_procedure(url: str, batches: list[pd.DataFrame]) -> pd.Series:
    """The ways take turns at the batches. pg_cron opens a new connection for each call, so one way does too."""
    from dbml.monitoring.core import score_open_cases
    from dbml.monitoring.tick import score

    def call(database: Database, now: datetime) -> None:
        with database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("call dbml_tick(%s)", (now,))

    def core(database: Database, now: datetime) -> None:
        with database.writing() as session:
            score_open_cases(session, to_ms(now), "onnx")

    database = Database(url)
    install_job(database)
    ways = {
        "Python tick": lambda now: score(database, now),
        "Python tick, only what the procedure does": lambda now: core(database, now),
        "procedure, same connection": lambda now: call(database, now),
        "procedure, new connection": lambda now: call(Database(url), now),
    }
    seconds = []
    for number, (batch, way) in enumerate(zip(batches, cycle(ways))):
        load_table(database, batch, f"later batch {number}")
        now = batch["occurred_at"].max().to_pydatetime()
        if number == 0:
            for warm_up in ways.values():
                warm_up(now - timedelta(seconds=1))
        seconds.append({"way": way, "seconds": timed(ways[way], now)[1]})
    assert pd.read_sql("select * from dbml_health where is_failing = 1", database.engine).empty
    return pd.DataFrame(seconds).groupby("way", sort=False)["seconds"].median()


def run_pandas_way(url: str, read: Callable[[Engine], pd.DataFrame], now: datetime) -> float:
    database = Database(url)
    results, seconds = timed(lambda: pandas_way.analyse(read(database.engine), to_ms(now)))
    ours = pd.read_sql("select net_ms from dbml_case_facts where state = 'finished' order by 1", database.engine)
    theirs = results.cases.query("is_finished")["net_ms"].sort_values()
    np.testing.assert_allclose(theirs, ours["net_ms"], err_msg="The two ways disagree")
    return seconds


def benchmark(dialect: str, log: Path, until: datetime, batches: list[pd.DataFrame]) -> dict[str, object]:
    with harness.throwaway_database(dialect) as url:
        steps = {
            "load with its refresh": measure(load_log, url, log),
            "training": measure(train_model, url, until),
        }
        batches, later_batches = batches[:-RACE_TICKS], batches[-RACE_TICKS:]
        ticks = measure(run_ticks, url, batches)
        with Database(url) as database:
            pandas_way.make_plain_log(database)
        now = batches[-1]["occurred_at"].max().to_pydatetime()
        baselines = {name: measure(run_pandas_way, url, read, now) for name, read in PANDAS_WAYS.items()}
        race = measure(race_the_procedure, url, later_batches).result if dialect == "postgresql" else {}

    warm = ticks.result.iloc[2:]  # the first opens the cases, and the second warms up
    tick_seconds = warm["load"] + warm["score"]
    return {
        **{f"{name}, s": step.seconds for name, step in steps.items()},
        "open cases scored, fewest": int(warm["scored"].min()),
        "warm tick, median s": median(tick_seconds),
        "... loading and refreshing, s": median(warm["load"]),
        "... scoring, s": median(warm["score"]),
        "warm tick, slowest s": max(tick_seconds),
        **{f"{name}, s": baseline.result for name, baseline in baselines.items()},
        **{f"{name} / warm tick": baseline.result / median(tick_seconds) for name, baseline in baselines.items()},
        **{f"{way}, s": seconds for way, seconds in race.items()},
        **{
            f"peak memory of {name}, MB": step.peak_megabytes
            for name, step in {**steps, "ticks": ticks, **baselines}.items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000, help="about how many rows of history")
    parser.add_argument("--ticks", type=int, default=5, help="how many warm ticks to time")
    parser.add_argument("--database", choices=harness.DIALECTS, help="only this one")
    options = parser.parse_args()

    simulation = harness.simulation_of(options.rows)
    log = harness.simulated_log(simulation)
    batches = live_batches(simulation, log, options.ticks + 1 + RACE_TICKS)
    print(
        f"{pq.read_metadata(log).num_rows:,} simulated rows over {simulation.days} days; {harness.describe_machine()}"
    )
    dialects = [options.database] if options.database else harness.DIALECTS
    figures = {dialect: benchmark(dialect, log, simulation.end, batches) for dialect in dialects}
    names = figures[dialects[-1]]
    harness.print_table(
        [{"measure": name, **{key: found.get(name, "") for key, found in figures.items()}} for name in names]
    )


if __name__ == "__main__":
    main()
