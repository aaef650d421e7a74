"""Times `dbml load` on a simulated CSV log, beside each database's own bulk load of that file with one index.

Run: python -m benchmarks.load [--rows 4000000]
"""

import argparse
import csv
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--dialect", choices=harness.DIALECTS, action="append")
    arguments = parser.parse_args()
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
