"""The steps that both accuracy protocols take through the product."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import pandas as pd

from benchmarks import harness
from dbml.database.connection import Database
from dbml.models.backtest import backtest
from dbml.models.training import train
from dbml.settings import Settings
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from dbml.times import MILLISECOND, from_ms


@contextmanager
def loaded(file: Path, dialect: str, settings: Settings) -> Iterator[Database]:
    with harness.throwaway_database(dialect) as url, Database(url, settings) as database:
        load_files(database, [file], LoadOptions(closed=True))
        yield database


def cases_by_start(database: Database) -> pd.DataFrame:
    with database.reading() as session:
        cases = pd.read_sql_table("dbml_case_facts", session.connection)
    return cases.sort_values(["started_ms", "case_key"], ignore_index=True)


def cases_between(cases: pd.DataFrame, first_share: float, last_share: float) -> pd.DataFrame:
    """Cases that start at the same moment stay on one side of a cut."""
    ranks = cases["started_ms"].rank(method="max") - 1
    return cases[(ranks >= int(first_share * len(cases))) & (ranks < int(last_share * len(cases)))]


def timed_training(database: Database, **cut: datetime) -> dict[str, object]:
    """The CPU time is this process's: with SQLite that is all of it, and with PostgreSQL all but the server's."""
    cpu_before = time.process_time()
    training, seconds = harness.timed(train, database, **cut)
    return {
        "predicts by": "model" if training.is_promoted else "statistics",
        "training s": seconds,
        "training CPU s": time.process_time() - cpu_before,
    }


def predictions_for(database: Database, cases: pd.DataFrame, every: timedelta | Literal["event"]) -> pd.DataFrame:
    """The backtest's file, for these cases alone, with their facts and each moment as at_ms."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "backtest.csv"
        period = (from_ms(int(ms)) for ms in (cases["started_ms"].min(), cases["last_row_ms"].max()))
        backtest(database, *period, every=every, out=out)
        rows = pd.read_csv(out, dtype={"case_id": str}).drop(columns="state").merge(cases, on="case_key")
    scored_at = pd.to_datetime(rows["scored_at"], utc=True, format="ISO8601")
    return rows.assign(at_ms=(scored_at - from_ms(0)) // MILLISECOND)
