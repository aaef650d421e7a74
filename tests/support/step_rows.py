"""Logs with a row per step attempt, written in a few words."""

from itertools import count
from pathlib import Path

import pandas as pd

from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions
from tests.support.logs import at, select

EXAMPLES = Path(__file__).parents[1] / "examples"
COLUMNS = ["process", "case_id", "activity", "started_at", "ended_at", "status"]

_file_numbers = count()


def step(case_id, activity, start, end, status="success", process="orders"):
    times = (None if minutes is None else at(minutes).isoformat() for minutes in (start, end))
    return process, str(case_id), activity, *times, status


def load_steps(database, rows, extra=None, without=(), **options):
    table = pd.DataFrame(rows, columns=COLUMNS, dtype="string").assign(**extra or {}).drop(columns=list(without))
    return load_table(database, table, f"steps{next(_file_numbers)}", LoadOptions(**options))


def load_example(database, name, **options):
    return load_files(database, [EXAMPLES / f"{name}.csv"], LoadOptions(**options))


def cases(database, columns="state"):
    """Each case id's value of a column, or its values of several."""
    rows = select(database, f"select case_id, {columns} from dbml_cases")
    return {case_id: rest[0] if len(rest) == 1 else tuple(rest) for case_id, *rest in rows}
