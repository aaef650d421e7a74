"""Small logs written in a few words, and the views read back as plain values."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pandas as pd
import sqlalchemy

from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions

# A Monday.
ORIGIN = datetime(2024, 3, 4, tzinfo=UTC)
DAY_MINUTES = 1440
COLUMNS = ["process", "case_id", "activity", "occurred_at", "event_type"]

_file_numbers = count()


def at(minutes):
    return ORIGIN + timedelta(minutes=minutes)


def event(case_id, minutes, event_type, activity=None, process="orders"):
    return process, str(case_id), activity, at(minutes).isoformat(), event_type


def run(case_id, start, step_minutes, process="orders", closing="case_end"):
    """The events of a case whose steps, a dict of minutes by activity, run one after another."""
    events = []
    for activity, minutes in step_minutes.items():
        events.append(event(case_id, start, "start", activity, process))
        start += minutes
        events.append(event(case_id, start, "complete", activity, process))
    return events + ([event(case_id, start, closing, None, process)] if closing else [])


def nightly_runs(days, step_minutes, process="orders"):
    return [row for day in range(days) for row in run(f"day{day}", day * DAY_MINUTES, step_minutes, process)]


def load(database, events, **options):
    table = pd.DataFrame(events, columns=COLUMNS, dtype="string")
    return load_table(database, table, f"log{next(_file_numbers)}", LoadOptions(**options))


def select(database, query):
    with database.connect() as connection:
        return connection.execute(sqlalchemy.text(query)).all()


def select_frame(database, query):
    with database.connect() as connection:
        return pd.read_sql(sqlalchemy.text(query), connection)


def execute(database, *statements):
    with database.connect() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        connection.commit()
