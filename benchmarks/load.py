"""Times `dbml load` on a simulated CSV log, beside each database's own bulk load of that file with one index.

Run: python -m benchmarks.load [--rows 4000000] [--presets]
"""

import argparse
import csv
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import harness
from dbml.database.connection import Database
from dbml.sources.load import REFRESHING, load_files

CREATE_TABLE = """create table plain_log (
    process text, case_id text, activity text, occurred_at timestamp, event_type text, row_count bigint
)"""
CREATE_INDEX = "create index plain_log_by_case on plain_log (process, case_id, occurred_at)"
COLUMNS = ["process", "case_id", "activity", "occurred_at", "event_type", "row_count"]


def write_csv(rows: int, path: Path) -> int:
    log = pq.ParquetFile(harness.simulated_log(harness.simulation_of(rows)))
    schema = pa.schema([(name, pa.timestamp("ms") if name == "occurred_at" else pa.string()) for name in COLUMNS])
    with pyarrow.csv.CSVWriter(path, schema, write_options=pyarrow.csv.WriteOptions(quoting_style="none")) as writer:
        for batch in log.iter_batches(columns=COLUMNS):
            writer.write(batch.cast(schema, safe=False))
    return log.metadata.num_rows


def dbml_load(url: str, path: Path) -> float:
    """Returns the seconds that the refresh took. The commit, of the refresh's rows too, counts as loading."""
    stages = {}
    with Database(url) as database:
        load_files(database, [path], progress=lambda *stage: stages.update({stage: time.perf_counter()}))
    return stages[REFRESHING, 1] - stages[REFRESHING, 0]


def postgresql_copy(url: str, path: Path) -> None:
    with Database(url) as database, database.connect() as connection, path.open("rb") as file:
        cursor = connection.connection.cursor()
        cursor.execute(CREATE_TABLE)
        with cursor.copy("copy plain_log from stdin (format csv, header)") as copy:
            while block := file.read(2**20):
                copy.write(block)
        cursor.execute(CREATE_INDEX)
        connection.connection.commit()


def sqlite_executemany(url: str, path: Path) -> None:
    with sqlite3.connect(url.removeprefix("sqlite:///")) as connection, path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        connection.execute(CREATE_TABLE)
        connection.executemany("insert into plain_log values (?, ?, ?, ?, ?, ?)", rows)
        connection.execute(CREATE_INDEX)


def sqlite_import(url: str, path: Path) -> None:
    steps = [CREATE_TABLE, f".import --csv --skip 1 '{path}' plain_log", CREATE_INDEX]
    subprocess.run(["sqlite3", url.removeprefix("sqlite:///"), *steps], check=True)


def preset_exports(row_count: int) -> dict[str, pd.DataFrame]:
    """The same runs, of four steps and a row of their own, as a plain log and as two systems export them."""
    run, step = np.divmod(np.arange(row_count), 5)
    is_own, jobs = step == 4, "job" + pd.Series(run % 50).astype(str)
    start = pd.Series(pd.to_datetime(1_600_000_000 + run // 50 * 3600 + step % 4 * 60, unit="s"))
    end, names = start + pd.to_timedelta(np.where(is_own, 240, 60), unit="s"), "step" + pd.Series(step).astype(str)
    plain = {"process": jobs, "case_id": run, "activity": names.mask(is_own), "started_at": start, "ended_at": end}
    agent = {"job_name": jobs, "step_id": (step + 1) % 5, "step_name": names, "run_status": 1}
    agent |= {"run_date": start.dt.strftime("%Y%m%d"), "run_time": start.dt.hour * 10_000 + start.dt.minute * 100}
    ids = pd.Series(run).astype(str) + ("." + pd.Series(step).astype(str)).mask(is_own, "")
    slurm = {"JobID": ids, "JobName": names.mask(is_own, jobs), "State": "COMPLETED", "Start": start, "End": end}
    return {
        "plain": pd.DataFrame(plain | {"status": np.where(is_own, "case_end", "complete")}),
        "sql_server_agent": pd.DataFrame(agent | {"run_duration": np.where(is_own, 400, 100)}),
        "slurm": pd.DataFrame(slurm),
    }


def compare_presets(row_count: int, dialects: list[str]) -> None:
    results = []
    with tempfile.TemporaryDirectory(prefix="dbml-load-") as folder:
        paths = {name: Path(folder, f"{name}.csv") for name in ("plain", "sql_server_agent", "slurm")}
        for name, frame in preset_exports(row_count).items():
            frame.to_csv(paths[name], index=False)
        for dialect in dialects:
            seconds = {}
            for name, path in paths.items():
                with harness.throwaway_database(dialect) as url:
                    measured = harness.measure(dbml_load, url, path)
                seconds[name] = measured.seconds
                figures = {"s": measured.seconds, "ratio (at most 1.5)": measured.seconds / seconds["plain"]}
                results.append({"database": dialect, "export": name, **figures, "peak MB": measured.peak_megabytes})
    harness.print_table(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--dialect", choices=harness.DIALECTS, action="append")
    parser.add_argument("--presets", action="store_true", help="time presets beside a plain CSV of as many rows")
    arguments = parser.parse_args()
    if arguments.presets:
        compare_presets(arguments.rows, arguments.dialect or list(harness.DIALECTS))
        return
    baselines = {"sqlite": {"executemany": sqlite_executemany}, "postgresql": {"COPY": postgresql_copy}}
    if shutil.which("sqlite3"):
        baselines["sqlite"][".import"] = sqlite_import

    results = []
    with tempfile.TemporaryDirectory(prefix="dbml-load-") as folder:
        path = Path(folder, "log.csv")
        row_count = write_csv(arguments.rows, path)
        print(f"{row_count:,} simulated rows, {path.stat().st_size / 1e6:.0f} MB; {harness.describe_machine()}")
        for dialect in arguments.dialect or harness.DIALECTS:
            with harness.throwaway_database(dialect) as url:
                ours = harness.measure(dbml_load, url, path)
            for name, baseline in baselines[dialect].items():
                with harness.throwaway_database(dialect) as url:
                    theirs = harness.measure(baseline, url, path)
                results.append(
                    {
                        "database": dialect,
                        "baseline": name,
                        "baseline s": theirs.seconds,
                        "load s": ours.seconds - ours.result,
                        "ratio (at most 2)": (ours.seconds - ours.result) / theirs.seconds,
                        "refresh s": ours.result,
                        "peak MB (under 500)": ours.peak_megabytes,
                    }
                )
    harness.print_table(results)


if __name__ == "__main__":
    main()
