"""Time a warm tick on a large simulated log beside the pandas way, and the load, refresh and training before it.

A tick here is all the work for 1,000 new rows with 100 cases open: loading them, refreshing and scoring.
Run it as `python -m benchmarks.tick`.
"""

import argparse
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks import harness, pandas_way
from benchmarks.harness import measure, timed
from dbml.database.connection import Database
from dbml.database.refresh import refresh
from dbml.simulation.history import Simulation
from dbml.sources.load import load_files, load_table

NEW_ROWS = 1000
SHARE_DONE = 0.75  # of each open case, at the last tick
PANDAS_REPEATS = 2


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


def refresh_all(url: str) -> None:
    refresh(Database(url), full=True)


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


def run_pandas_way(url: str, now: datetime) -> tuple[float, float]:
    database = Database(url)
    log, read_seconds = timed(pandas_way.read_log, database.engine)
    results, work_seconds = timed(pandas_way.analyse, log, int(now.timestamp() * 1000))
    query = "select mean_ms from dbml_weekday_facts order by process_key, weekday"
    ours = pd.read_sql(query, database.engine)["mean_ms"]
    np.testing.assert_allclose(results.weekday_stats["mean"], ours, err_msg="The two ways disagree")
    return read_seconds, work_seconds


def benchmark(dialect: str, log: Path, until: datetime, batches: list[pd.DataFrame]) -> dict[str, object]:
    with harness.throwaway_database(dialect) as url:
        steps = {
            "load with its refresh": measure(load_log, url, log),
            "full refresh": measure(refresh_all, url),
            "training": measure(train_model, url, until),
        }
        ticks = measure(run_ticks, url, batches)
        baselines = [measure(run_pandas_way, url, batches[-1]["occurred_at"].max()) for _ in range(PANDAS_REPEATS)]

    warm = ticks.result.iloc[2:]  # the first opens the cases, and the second warms up
    tick_seconds = warm["load"] + warm["score"]
    baseline = min(baselines, key=lambda measurement: sum(measurement.result))
    return {
        **{f"{name}, s": step.seconds for name, step in steps.items()},
        "open cases scored, fewest": int(warm["scored"].min()),
        "warm tick, median s": median(tick_seconds),
        "... loading and refreshing, s": median(warm["load"]),
        "... scoring, s": median(warm["score"]),
        "warm tick, slowest s": max(tick_seconds),
        "pandas way, best s": sum(baseline.result),
        "... reading, s": baseline.result[0],
        "... computing, s": baseline.result[1],
        "pandas way / warm tick": sum(baseline.result) / median(tick_seconds),
        **{
            f"peak memory of {name}, MB": step.peak_megabytes
            for name, step in {**steps, "ticks": ticks, "pandas way": baseline}.items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000, help="about how many rows of history")
    parser.add_argument("--ticks", type=int, default=7, help="how many warm ticks to time")
    parser.add_argument("--database", choices=harness.DIALECTS, help="only this one")
    options = parser.parse_args()

    simulation = harness.simulation_of(options.rows)
    log = harness.simulated_log(simulation)
    batches = live_batches(simulation, log, options.ticks + 1)
    print(
        f"{pq.read_metadata(log).num_rows:,} simulated rows over {simulation.days} days; {harness.describe_machine()}"
    )
    dialects = [options.database] if options.database else harness.DIALECTS
    figures = {dialect: benchmark(dialect, log, simulation.end, batches) for dialect in dialects}
    names = figures[dialects[0]]
    harness.print_table([{"measure": name, **{key: found[name] for key, found in figures.items()}} for name in names])


if __name__ == "__main__":
    main()
