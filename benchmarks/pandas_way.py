"""The baseline: on every tick, read the whole log and work everything out in vectorised pandas.

It has the easier job: it expects every step to log its start, and runs no model and writes no result. It reads either a
log table as a scheduler keeps one, or dbml's own table, whose integer keys and times are quicker to fetch.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sqlalchemy import Engine

from dbml.database.connection import Database
from dbml.database.statements import sql_environment

DAY_MS = 86_400_000
CLOSING = ["case_end", "case_failed"]
EVENT_TYPES = pd.CategoricalDtype(["start", "complete", "progress", "warning", "error", "cancelled", *CLOSING])
CHUNK_ROWS = 200_000


@dataclass(frozen=True)
class Results:
    cases: pd.DataFrame
    weekday_stats: pd.DataFrame
    remaining_ms: pd.Series


def make_plain_log(database: Database) -> None:
    """The same rows with names and timestamps, in a table of their own."""
    statement = sql_environment(database.dialect).from_string(
        """create table plain_log as
        select process, case_id, activity, {{ plain_time("occurred_ms") }} as occurred_at, event_type, row_count
        from dbml_events e
        join dbml_case_keys k on k.case_key = e.case_key
        join dbml_processes p on p.process_key = k.process_key
        left join dbml_activities a on a.activity_key = e.activity_key"""
    )
    with database.writing() as session:
        session.run_text(statement.render())


def read_plain_log(engine: Engine) -> pd.DataFrame:
    types = {"event_type": EVENT_TYPES, "row_count": "float64"}
    with engine.connect() as connection:
        chunks = pd.read_sql("select * from plain_log", connection, chunksize=CHUNK_ROWS, dtype=types)
        log = pd.concat(chunks, ignore_index=True)
    return log[list(types)].assign(
        process_key=log["process"].factorize()[0],
        case_key=log.groupby(["process", "case_id"], sort=False).ngroup(),
        activity_key=log["activity"].factorize()[0] + 1,
        occurred_ms=pd.to_datetime(log["occurred_at"], format="ISO8601").dt.as_unit("ms").astype("int64"),
    )


def read_log(engine: Engine) -> pd.DataFrame:
    query = "select case_key, activity_key, occurred_ms, event_type, row_count from dbml_events"
    types = {"event_type": EVENT_TYPES, "row_count": "float64"}
    with engine.connect() as connection:
        log = pd.concat(pd.read_sql(query, connection, chunksize=CHUNK_ROWS, dtype=types), ignore_index=True)
        keys = pd.read_sql("select case_key, process_key from dbml_case_keys", connection, index_col="case_key")
    return log.join(keys, on="case_key")


def analyse(log: pd.DataFrame, now_ms: int) -> Results:
    log = log.drop_duplicates().sort_values(["case_key", "occurred_ms"], kind="stable")
    cases = _cases(log[~log["event_type"].isin(["progress", "warning"])])
    finished = cases[cases["is_finished"] & (cases["net_ms"] > 0)]

    weekdays = finished.groupby(["process_key", "weekday"])["net_ms"].agg(["count", "mean", "std"])
    spread = stats.t.ppf(0.95, weekdays["count"] - 1) * weekdays["std"]
    weekdays["mean_margin"] = spread / np.sqrt(weekdays["count"])
    weekdays["usual_margin"] = spread * np.sqrt(1 + 1 / weekdays["count"])

    last_ten = finished.sort_values("last_ms").groupby("process_key").tail(10).groupby("process_key")["net_ms"].mean()
    running = cases[~cases["is_closed"]]
    elapsed = now_ms - running["started_ms"] - running["restart_ms"]
    return Results(cases, weekdays, (running["process_key"].map(last_ten) - elapsed).clip(lower=0))


def _cases(log: pd.DataFrame) -> pd.DataFrame:
    kind = log["event_type"]
    is_start, is_error = kind == "start", kind == "error"
    log = log.assign(
        change=is_start.astype(int) - (is_error | (kind == "complete")),
        is_error=is_error,
        is_closed=kind.isin(CLOSING),
        is_finished=kind == "case_end",
    )
    moments = log.groupby(["case_key", "occurred_ms"], sort=False).agg(
        process_key=("process_key", "first"),
        change=("change", "sum"),
        is_error=("is_error", "max"),
        is_closed=("is_closed", "max"),
        is_finished=("is_finished", "max"),
    )
    moments = moments.reset_index()
    by_case = moments.groupby("case_key")
    gap = by_case["occurred_ms"].shift(-1) - moments["occurred_ms"]
    is_idle = by_case["change"].cumsum() <= 0

    # Few steps fail, so look for the restarts among those alone.
    failures = log.loc[is_error, ["case_key", "activity_key", "occurred_ms"]]
    restarts = failures.merge(log[is_start], on=["case_key", "activity_key"], suffixes=("_failed", ""))
    restarts = restarts[restarts["occurred_ms"] > restarts["occurred_ms_failed"]]
    waits = restarts.groupby(["case_key", "activity_key", "occurred_ms_failed"], as_index=False)["occurred_ms"].min()
    idle = moments[is_idle].reset_index().merge(waits, on="case_key", suffixes=("", "_restarted"))
    awaited = idle[idle["occurred_ms"].between(idle["occurred_ms_failed"], idle["occurred_ms_restarted"], "left")]
    is_restart = is_idle & (moments["is_error"] | moments["is_closed"] | moments.index.isin(awaited["index"]))

    cases = by_case.agg(
        process_key=("process_key", "first"),
        started_ms=("occurred_ms", "first"),
        last_ms=("occurred_ms", "last"),
        is_closed=("is_closed", "last"),
        is_finished=("is_finished", "last"),
    )
    cases["restart_ms"] = gap.where(is_restart, 0).groupby(moments["case_key"]).sum()
    cases["net_ms"] = cases["last_ms"] - cases["started_ms"] - cases["restart_ms"]
    cases["weekday"] = (cases["started_ms"] // DAY_MS + 3) % 7 + 1
    return cases
