"""Small hand-made estates for the tests of schedules, forecasts and alerts. Times are UTC, in March 2024."""

from datetime import UTC, datetime, timedelta
from unittest import mock

import pandas as pd
import pyarrow as pa
from sqlalchemy import text

from dbml import times
from dbml.monitoring.tick import score
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions

SCHEDULE_FIELDS = ("process", "calendar", "deadline", "timezone", "waits_for_file")


def at(day, clock="00:00"):
    hours, minutes = map(int, clock.split(":"))
    return datetime(2024, 3, 1, hours, minutes, tzinfo=UTC) + timedelta(days=day - 1)


def case(process, start, minutes=None, ending="case_end", case_id=None):
    """The rows of a one-step case. It is still running without `minutes`, and blocked with ending="error"."""
    case_id = case_id or f"{start:%m%d-%H%M}"
    rows = [(process, case_id, "work", start, "start")]
    if minutes is not None:
        end = start + timedelta(minutes=minutes)
        rows.append((process, case_id, "work", end, "complete" if ending == "case_end" else "error"))
        rows += [(process, case_id, None, end, ending)] * (ending != "error")
    return rows


def nightly(process, clock, minutes, days=range(1, 11)):
    """A run on each of these days, which takes a little more or less than `minutes`."""
    return [row for day in days for row in case(process, at(day, clock), minutes + (day % 3 - 1) / 2)]


def load_log(database, *rows):
    frame = pd.DataFrame(
        [row for some in rows for row in some], columns=["process", "case_id", "activity", "occurred_at", "event_type"]
    )
    return load_table(database, frame, "log")


def load_schedules(database, *rows):
    table = pa.Table.from_pylist([dict(zip(SCHEDULE_FIELDS, (*row, "", "", ""), strict=False)) for row in rows])
    return load_table(database, table, "schedules", LoadOptions(kind="schedules"))


def load_dependencies(database, *pairs):
    table = pa.Table.from_pylist([{"process": child, "depends_on": parent} for child, parent in pairs])
    return load_table(database, table, "dependencies", LoadOptions(kind="dependencies"))


def load_deadlines(database, *rows):
    fields = ("process", "deadline", "activity")
    table = pa.Table.from_pylist([dict(zip(fields, (*row, ""), strict=False)) for row in rows])
    return load_table(database, table, "deadlines", LoadOptions(kind="deadlines"))


def load_three_chains(database, *more_rows, report_deadline="03:30"):
    """extract, then transform, then report, half an hour each, on ten nights."""
    history = nightly("extract", "01:00", 30), nightly("transform", "01:31", 30), nightly("report", "02:02", 30)
    load_log(database, *history, *more_rows)
    load_schedules(
        database, ("extract", "0 1 * * *"), ("transform", "5 1 * * *"), ("report", "10 1 * * *", report_deadline)
    )
    load_dependencies(database, ("transform", "extract"), ("report", "transform"))


def select(database, query):
    with database.connect() as connection:
        frame = pd.read_sql(text(query), connection)
    for column in frame:
        if column.endswith("_at"):
            frame[column] = pd.to_datetime(frame[column], utc=True)
    return frame


def tick(database, moment):
    """Run a tick, and return each process's first row of the forecast."""
    score(database, moment)
    assert select(database, "select job, last_error from dbml_health where is_failing = 1").to_numpy().tolist() == []
    forecast = select(database, "select * from dbml_forecast order by scheduled_at")
    return {row.process: row for row in forecast.drop_duplicates("process").itertuples()}


def tick_live(database, moment):
    """The same with the clock set to that moment, so that alerts are raised."""
    with mock.patch.object(times, "now_ms", return_value=times.to_ms(moment)):
        return tick(database, None)


def is_near(moment, expected, minutes=2):
    return abs(moment - expected) <= timedelta(minutes=minutes)
