"""`status` and the page say so whenever the board cannot be trusted."""

from datetime import UTC, datetime, timedelta

import httpx
import pytest
from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.database.connection import Database
from dbml.database.health import record_failure, record_success
from dbml.errors import DbmlError
from dbml.monitoring import tick
from dbml.monitoring.board import read_board
from dbml.settings import Settings
from dbml.times import HOUR_MS, now_ms
from dbml.web.app import create_app
from tests.support.logs import execute, load, run, select
from tests.support.nights import at, case, load_log, load_schedules, load_three_chains
from tests.support.web import serving


@pytest.fixture
def calm(database):
    load_log(database, case("orders", datetime.now(UTC) - timedelta(hours=2), 10))
    return database


def told(database, url):
    """What the board, a process and the page's status say."""
    texts = [CliRunner().invoke(app, ["status", *words, "--db", url]).output for words in ([], ["orders"])]
    with serving(create_app(database)) as server:
        return texts, httpx.get(f"{server}/api/status", trust_env=False, timeout=60).json()


def test_an_old_log_ends_on_its_local_date(database):
    load(database, run("late", 23 * 60 + 30, {"a": 10}), timezone="Europe/Rome")

    old, unscored = read_board(database).notes
    assert old.startswith("The log ends on 2024-03-05,")
    assert unscored.startswith("Nothing has been scored yet.")


def test_only_a_scored_database_is_all_clear(calm, database_url):
    texts, status = told(calm, database_url)
    assert all("Nothing has been scored yet" in text for text in texts)
    assert [(job["job"], job["is_stale"]) for job in status["troubled_jobs"]] == [("score", True)]
    assert select(calm, "select problem_count from dbml_status") == [(1,)]

    tick.score(calm)

    texts, status = told(calm, database_url)
    assert "no open cases, and nothing due" in texts[0]
    assert "!" not in "".join(texts)
    assert (status["problem_count"], status["is_stale"], status["is_forecast_stale"]) == (0, False, False)


@pytest.mark.parametrize(
    ("job", "record", "problem"),
    [
        ("forecast", lambda *row: record_failure(*row, now_ms(), DbmlError("It broke.")), "It broke."),
        ("attach/etl/rejected", lambda *row: record_failure(*row, now_ms(), DbmlError("3 rows.")), "3 rows."),
        ("risk", lambda *row: record_success(*row, now_ms() - HOUR_MS, stale_after=timedelta(minutes=15)), "lately"),
        ("attach/etl", lambda *row: record_success(*row, now_ms() - HOUR_MS), "lately"),
    ],
    ids=["failing", "rejected rows", "stale", "left behind by ticks"],
)
def test_a_jobs_problem_shows_everywhere(calm, database_url, job, record, problem):
    tick.score(calm)
    with calm.writing() as session:
        record(session, job)

    texts, status = told(calm, database_url)

    assert all(f"! {job}: " in text and problem in text for text in texts)
    assert "nothing due" not in texts[0]
    assert [found["job"] for found in status["troubled_jobs"] if problem in found["problem"]] == [job]


def test_deadlines_that_no_tick_has_forecast_are_stale(calm, monkeypatch):
    load_schedules(calm, ("orders", "0 1 * * *", "02:00"))
    monkeypatch.delitem(tick.STAGES_AFTER, "forecast")
    tick.score(calm)

    assert [note[:40] for note in read_board(calm).notes] == ["The deadlines and waiting runs are stale"]


def test_a_case_that_blocked_since_the_last_forecast_is_stopped(database):
    load_three_chains(database, case("extract", at(11, "01:00")))
    tick.score(database, at(11, "01:05"))
    execute(database, "update dbml_latest_scores set state = 'blocked'")

    assert [(found.state, found.standing) for found in read_board(database).cases] == [("blocked", "stopped")]


def test_every_reader_goes_by_the_stored_alert_probability(database):
    load_three_chains(database, case("extract", at(11, "01:00"), 10, "error"))
    tick.score(database, at(11, "01:40"))
    query = "select miss_probability, standing, is_at_risk from dbml_board where process = 'report' and is_next = 1"
    ((probability, *verdict),) = select(database, query)
    assert verdict == ["at_risk", 1]
    assert probability < 1

    with Database(database.url, Settings(alert_probability=1)) as configured:
        assert "not the stored one yet" in read_board(configured).notes[-1]
        tick.score(configured, at(11, "01:40"))
    tick.score(database, at(11, "01:40"))

    board = read_board(database)
    assert select(database, query) == [(probability, "held_up", 0)]
    assert (board.alert_probability, board.runs[1].standing) == (1, "held_up")
