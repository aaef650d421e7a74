"""Jobs that run between ticks, when things go wrong around them."""

import os
import signal
import sys
from datetime import timedelta
from threading import Event
from unittest.mock import Mock

import pytest

from dbml.database.claims import claim, run_claimed
from dbml.database.connection import Database
from dbml.models.backtest import backtest
from dbml.monitoring import tick
from dbml.operations.retention import apply_retention
from dbml.operations.scheduler import run_apart, run_job
from dbml.settings import Settings
from tests.support.logs import DAY_MINUTES, at, load, nightly_runs, select
from tests.support.webhooks import webhook


def run_out_of_memory(_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_job_whose_process_is_killed_shows_in_health(postgres_database):
    database = postgres_database
    run_claimed(database, "chore", lambda: run_apart(run_out_of_memory, database, Event()))

    ((job, error),) = select(database, "select job, last_error from dbml_health where is_failing = 1")
    assert job == "chore"
    assert "status -9" in error


@pytest.fixture
def receiver(monkeypatch):
    with webhook() as server:
        monkeypatch.setenv("DBML_ALERT_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def failing(database):
    return dict(select(database, "select job, last_error from dbml_health where is_failing = 1"))


@pytest.mark.parametrize(("job", "argument"), [("risk", Event()), ("traces", Event()), ("score", timedelta(minutes=1))])
def test_a_job_that_cannot_be_imported_alerts_and_then_recovers(database, receiver, monkeypatch, caplog, job, argument):
    with monkeypatch.context() as broken:
        broken.setitem(sys.modules, f"dbml.jobs.{job}", None)
        run_job(database, job, argument)

    assert "ModuleNotFoundError" in failing(database)[job]
    assert f"{job} failed" in caplog.text
    assert receiver.titles() == [f"Job failed: dbml job {job}"]
    run_job(database, job, argument)
    assert failing(database) == {}


@pytest.mark.parametrize("error", [SystemExit(3), ImportError("no such name"), ValueError("\0 \udc80")])
def test_a_stage_that_dies_is_alerted_by_its_own_tick(database, receiver, monkeypatch, error):
    monkeypatch.setitem(tick.STAGES_AFTER, "doomed", Mock(side_effect=error))
    monkeypatch.setattr("dbml.database.health.logger", Mock())

    tick.score(database)

    assert failing(database)["doomed"].startswith(type(error).__name__)
    assert receiver.titles() == ["Job failed: dbml job doomed"]


def test_a_job_that_is_stopped_has_not_failed_and_is_due_at_once(database):
    (stop := Event()).set()
    run_claimed(database, "chore", lambda: run_apart(run_out_of_memory, database, stop))

    assert select(database, "select job from dbml_health where job = 'chore'") == []
    assert claim(database, "chore")


def test_a_database_that_is_gone_costs_each_job_one_line(tmp_path, caplog):
    with Database(f"sqlite:///{tmp_path}/gone.db") as database:
        for job in ("clean", "train"):
            run_job(database, job, Event())

    assert [message.split()[0] for message in caplog.messages] == ["clean", "train"]


def test_a_backtest_leaves_out_cases_whose_events_are_deleted(database, tmp_path):
    load(database, nightly_runs(10, {"a": 10}))
    database.settings = Settings(keep_events=timedelta(days=3))
    apply_retention(database, at(10 * DAY_MINUTES))

    backtest(database, at(0), every=timedelta(minutes=5), out=tmp_path / "replay.csv")

    replayed = {line.split(",")[1] for line in (tmp_path / "replay.csv").read_text().splitlines()[1:]}
    assert replayed == {"day7", "day8", "day9"}
