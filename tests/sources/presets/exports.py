"""The sample exports, which hold invented values, and the runs that a database has."""

import json
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import text

from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions

FOLDER = Path(__file__).parents[2] / "examples" / "exports"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def options_of(name, **more):
    given = EXPECTED[name]["options"]
    zone = given[given.index("--timezone") + 1] if "--timezone" in given else None
    return LoadOptions(timezone=zone, closed="--closed" in given, **more)


def sample(name):
    return (FOLDER / EXPECTED[name]["files"][0]).read_text()


def load_text(database, folder, content, options=None, name="export.txt"):
    (folder / name).write_text(content)
    return load_files(database, [folder / name], options).sources[0]


def select(database, sql):
    with database.reading() as session:
        return [tuple(row) for row in session.connection.execute(text(sql))]


def runs(database):
    rows = select(
        database, "select process, case_id, state, gross_seconds from dbml_cases order by started_at, process"
    )
    return [(*row[:3], row[3] and float(row[3])) for row in rows]


def assert_expected(database, name):
    expected, found = EXPECTED[name], runs(database)
    states = Counter("running" if run[2] in {"running", "blocked", "abandoned"} else run[2] for run in found)
    assert states == Counter({state: expected[state] for state in ("finished", "failed", "running")})
    assert len({run[0] for run in found}) == expected["processes"]
    seconds = sum(run[3] for run in found if run[2] == "finished")
    assert seconds == pytest.approx(expected["finished_seconds"], abs=expected["finished"])
