"""What each release stored must open whole. The folders were written by that release's code, and never change."""

import json
import lzma
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest
import sqlalchemy

from dbml.database.connection import Database, parse_url
from dbml.database.schema import migrate
from dbml.database.statements import report_names
from dbml.history.refresh import refresh
from dbml.settings import read_settings
from tests.releases.freeze import DATABASES, answers, settings_for
from tests.support import postgres
from tests.support.logs import execute, select

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob(f"*/{DATABASES}"))
OWN_VIEW = "create view late_runs as select process, case_id, late_seconds from dbml_runs where outcome = 'late'"
# Named here, so that a view which is dropped cannot drop out of the test too.
RELEASED_VIEWS = [
    *("dbml_accuracy", "dbml_alerts", "dbml_anomalies", "dbml_cases", "dbml_dependencies", "dbml_forecast"),
    *("dbml_health", "dbml_models", "dbml_prediction_history", "dbml_predictions", "dbml_regimes"),
    *("dbml_rejected_events", "dbml_runs", "dbml_schedules", "dbml_steps", "dbml_weekday_stats"),
]


class Contents(NamedTuple):
    columns: list[str]
    rows: list[tuple]


def restore(url, dialect, dump):
    if dialect == "sqlite":
        with closing(sqlite3.connect(parse_url(url).database)) as connection:
            connection.executescript(dump)
    else:
        command = [postgres.find_binaries() / "psql", "--quiet", "--set", "ON_ERROR_STOP=1", postgres.libpq_url(url)]
        subprocess.run(command, input=dump, text=True, check=True, stdout=subprocess.DEVNULL)


def read_view(database, view, width=None):
    with database.connect() as connection:
        result = connection.execute(sqlalchemy.text(f"select * from {view}"))
        rows = [tuple(round(cell, 6) if isinstance(cell, float) else cell for cell in row[:width]) for row in result]
        return Contents(list(result.keys())[:width], sorted(rows, key=repr))


def assert_unchanged(database, views):
    for view, before in views.items():
        after = read_view(database, view, len(before.columns))
        assert after.columns == before.columns, view
        assert after.rows == before.rows, view


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, dialect, database_url):
    """A release's database, not yet upgraded, and what its own code answered at the next tick."""
    frozen = json.loads(lzma.decompress((request.param / DATABASES).read_bytes())).get(dialect)
    if frozen is None:
        pytest.skip(f"No {dialect} database was frozen.")
    restore(database_url, dialect, frozen.pop("dump"))
    with Database(database_url, settings_for(request.param, dialect)) as database:
        yield database, frozen


def test_a_released_database_keeps_its_views(release):
    database, _ = release
    execute(database, OWN_VIEW)
    views = {view: read_view(database, view) for view in [*RELEASED_VIEWS, "late_runs"]}
    assert [view for view, contents in views.items() if not contents.rows] == []

    migrate(database)

    # The text of a rejected row held columns that were never mapped. It is kept, and no longer shown.
    columns, rejected = views["dbml_rejected_events"]
    assert sorted(select(database, "select raw_text from dbml_rejections")) == sorted(row[3:] for row in rejected)
    views["dbml_rejected_events"] = Contents(columns, [(*row[:3], None) for row in rejected])
    # A dependency from a file was called given.
    columns, links = views["dbml_dependencies"]
    views["dbml_dependencies"] = Contents(columns, [(*row[:2], row[2].replace("given", "declared")) for row in links])
    assert_unchanged(database, views)
    for view in report_names():
        read_view(database, view)


def test_a_full_refresh_of_a_released_database_loses_no_row(release):
    database, _ = release
    views = {view: read_view(database, view) for view in ("dbml_cases", "dbml_steps", "dbml_weekday_stats")}
    # These were loaded with --closed and stopped at a failure, yet were stored as finished.
    stopped = {row[:2] for row in views["dbml_cases"].rows} & {("exports", f"e{hour}") for hour in range(0, 160, 20)}

    migrate(database)
    refresh(database, full=True)

    for view, before in views.items():
        # The process `backup` may have a case that was still queued.
        after = read_view(database, view, len(before.columns))
        rows = [row for row in after.rows if row in before.rows or "backup" not in row]
        assert len(rows) == len(before.rows), view
        changed = {row[:2] for row in set(rows) ^ set(before.rows)}
        if view == "dbml_weekday_stats":
            assert {process for process, _ in changed} <= {"exports"}
        else:
            assert changed == (stopped if view == "dbml_cases" else set()), view
    failed = select(database, "select process, case_id from dbml_cases where process = 'exports' and state = 'failed'")
    assert set(failed) == stopped


def test_stored_models_answer_as_they_did_and_queued_work_is_done(release):
    database, frozen = release
    now = datetime.fromisoformat(frozen.pop("next_tick_at"))
    backups = select(database, "select run from job_log where run = 'q'")
    execute(database, "insert into job_log values (7, 'c', 'verify', '2024-01-08 02:00:00', 'complete')")

    migrate(database)
    found = answers(database, now, frozen)

    def is_as_it_was(row):
        """The risk of a whole run of `exports` reads how its last runs ended, and those are judged again."""
        return "backup" not in row[0] and row[0] != "exports/"

    for name, rows in frozen.items():
        assert [row for row in found[name] if is_as_it_was(row)] == [
            pytest.approx(row, abs=0.01) for row in rows if is_as_it_was(row)
        ], name
    states = select(database, "select case_id, state from dbml_cases where process = 'backup' order by case_id")
    assert states == [(run, "finished") for (run,) in [("a",), ("c",), *backups]]
    assert select(database, "select job, last_error from dbml_health where is_failing = 1") == []


def test_the_config_file_of_revision_0007_means_what_it_did():
    expected = {
        "timezone": "Europe/Rome",
        "interval_level": 0.8,
        "end_activities": {"backup": ["verify"]},
        "event_types": {"KO": "error"},
        "ignored_attributes": ["closed_*"],
        "schema_name": "forecasts",
        "statement_timeout": timedelta(minutes=5),
        "retrain_every": None,
        "thin_predictions_after": timedelta(days=14),
        "keep_events": timedelta(days=400),
        "alert_probability": 0.3,
    }

    settings = read_settings(Path(__file__).parent / "0007" / "dbml.toml")

    assert {name: getattr(settings, name) for name in expected} == expected
