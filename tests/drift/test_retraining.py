"""From a change in the log to a new model, through the commands and the job."""

import json
from datetime import timedelta
from functools import partial
from threading import Event

import pytest
from typer.testing import CliRunner

from dbml import times
from dbml.cli.app import app
from dbml.database.claims import run_claimed
from dbml.database.connection import Database
from dbml.drift import checking
from dbml.drift.checking import check_drift
from dbml.drift.remaining_time import RemainingTime
from dbml.drift.retraining import retrain
from dbml.errors import DbmlError
from dbml.jobs import train as train_job
from dbml.learning import registry
from dbml.learning.lifecycle import TrainingResult
from dbml.models import management, training
from dbml.models.fitting import ModelSettings
from dbml.settings import Settings
from tests.support.logs import DAY_MINUTES, at, execute, load, run, select
from tests.support.training import on_one_database, store_constant_model

HISTORY_DAYS = 45
TASK = "remaining_time"


@pytest.fixture
def set_day(monkeypatch):
    """Moves the clock, in every module that reads it."""

    def move(day):
        for module in ("dbml.times", "dbml.learning.registry", "dbml.models.training", "dbml.database.claims"):
            monkeypatch.setattr(f"{module}.now_ms", lambda: times.to_ms(at(day * DAY_MINUTES)))

    monkeypatch.setattr(checking, "TASKS", checking.TASKS[:1])
    move(HISTORY_DAYS)
    return move


def nights(days, process, factor=1):
    minutes = {day: {"extract": (20 + day * 7 % 3) * factor, "load": (10 + day * 5 % 4) * factor} for day in days}
    return [row for day in days for row in run(f"day{day}", day * DAY_MINUTES + 60, minutes[day], process)]


def with_a_model(database):
    load(database, nights(range(HISTORY_DAYS), "orders") + nights(range(HISTORY_DAYS), "stock"))
    key = store_constant_model(database, 0.5)
    execute(database, f"update dbml_model_versions set trained_until_ms = {times.now_ms()}")
    with database.writing() as session:
        registry.promote(session, registry.REMAINING_TIME, key, "For a test.")


def test_a_halving_in_one_process_sets_off_a_training_that_says_why(database, set_day, monkeypatch):
    monkeypatch.setattr(training, "train", partial(training.train, most_moments=300))
    with_a_model(database)
    assert [result.outcome for result in retrain(database)] == ["not_due"]

    days = range(HISTORY_DAYS, HISTORY_DAYS + 3)
    load(database, nights(days, "orders", factor=0.5) + nights(days, "stock"))
    set_day(days.stop)
    (result,) = retrain(database)

    drifted = "select process from dbml_drift where is_latest = 1 and is_drifted = 1 and measure = 'duration'"
    assert select(database, drifted) == [("orders",)]
    measures = {measure for (measure,) in select(database, "select measure from dbml_drift where is_latest = 0")}
    assert measures == {"p_x", "p_y", "p_x_given_y", "p_y_given_x", "duration"}
    ((cause, reason, outcome, model_id),) = select(
        database, "select cause, reason, outcome, model_id from dbml_retrainings"
    )
    assert (cause, model_id, outcome) == ("drift", 2, result.outcome)
    assert "orders now takes" in reason
    ((status,),) = select(database, "select status from dbml_models where model_id = 2")
    assert (outcome, status) in {("promoted", "active"), ("rejected", "rejected")}

    set_day(days.stop + 1)
    assert [result.outcome for result in retrain(database)] == ["not_due"]


def test_a_failed_training_is_recorded_once_and_stays_due(database, set_day, monkeypatch):
    def fail(*_, **__):
        raise DbmlError("The disk is full.")

    with_a_model(database)
    monkeypatch.setattr(training, "train", fail)
    for day in (60, 61):
        set_day(day)
        run_claimed(database, "train", lambda: train_job._retrain(database))

    assert select(database, "select cause, outcome, message from dbml_retrainings") == [
        ("age", "failed", "The disk is full.")
    ]
    assert select(database, "select last_error from dbml_health where job = 'train' and is_failing = 1") == [
        ("remaining_time: The disk is full.",)
    ]


@on_one_database
def test_a_check_that_fails_is_reported_and_does_not_stop_training_by_age(database, set_day, monkeypatch):
    with_a_model(database)
    monkeypatch.setattr(RemainingTime, "check", lambda *_: 1 / 0)
    monkeypatch.setattr(RemainingTime, "train", lambda *_, **__: TrainingResult(2, is_promoted=True, message="Done."))

    (early,) = retrain(database)
    set_day(HISTORY_DAYS + 7)
    (late,) = retrain(database)

    assert (early.outcome, late.cause, late.outcome) == ("failed", "age", "promoted")
    assert "ZeroDivisionError" in early.message


def test_two_copies_do_not_train_at_once(database, set_day, monkeypatch):
    inner = []

    def train(*_, **__):
        with Database(database.url) as other:
            inner.extend(retrain(other))
        return TrainingResult(None, is_promoted=False, message="Too little.")

    load(database, nights(range(3), "orders"))
    monkeypatch.setattr(RemainingTime, "train", train)

    assert [result.outcome for result in retrain(database) + inner] == ["too_little", "busy"]


@on_one_database
def test_the_job_rests_until_the_next_check_or_the_period(database, set_day):
    load(database, nights(range(3), "orders"))
    assert train_job._retrain(database) == timedelta(hours=1)

    with_a_model(database)
    assert train_job._retrain(database) == timedelta(hours=6)
    database.settings = Settings(retrain_every="2h")
    set_day(HISTORY_DAYS + 1 / 16)
    assert train_job._retrain(database) == timedelta(minutes=30)


@on_one_database
def test_a_rollback_stands_for_a_period(database, set_day, monkeypatch):
    monkeypatch.setattr(RemainingTime, "check", lambda *_: None)
    with_a_model(database)
    set_day(HISTORY_DAYS + 20)
    management.roll_back(database)

    (report,) = check_drift(database)

    assert (report.action, report.due_at) == ("none", at((HISTORY_DAYS + 27) * DAY_MINUTES))


@on_one_database
def test_a_clock_that_was_a_year_ahead_holds_nothing_up(database, set_day, monkeypatch):
    results = []
    monkeypatch.setattr(RemainingTime, "check", lambda *_: None)
    monkeypatch.setattr(
        RemainingTime, "train", lambda *_, **__: TrainingResult(1, is_promoted=False, message="The same.")
    )
    monkeypatch.setattr(train_job, "run_apart", lambda *_: results.extend(retrain(database)))
    set_day(HISTORY_DAYS + 365)
    with_a_model(database)
    for day in (HISTORY_DAYS + 365, HISTORY_DAYS, HISTORY_DAYS + 1):
        set_day(day)
        train_job.run(database, Event())

    assert [result.cause for result in results] == [None, "age", None]


@on_one_database
def test_a_search_that_fails_gives_way_to_a_plain_training(database, set_day, monkeypatch):
    monkeypatch.setattr(RemainingTime, "check", lambda *_: None)
    monkeypatch.setattr(RemainingTime, "train", lambda *_, **__: 1 / 0)
    with_a_model(database)
    database.settings = Settings(tune_every="7d")
    set_day(HISTORY_DAYS + 7)

    assert [result.action for result in retrain(database) + retrain(database)] == ["tune", "train"]


@on_one_database
def test_a_damaged_model_is_due(database, set_day):
    with_a_model(database)
    execute(database, "update dbml_model_parts set checksum = 'wrong'")
    set_day(HISTORY_DAYS + 3)

    (report,) = check_drift(database)

    assert (report.action, report.cause) == ("train", "unusable")


@on_one_database
def test_training_keeps_the_settings_in_use_and_tuning_searches(database, set_day, monkeypatch):
    calls = []

    def train(_, **options):
        calls.append(options)
        return TrainingResult(1, is_promoted=False, message="The same again.")

    with_a_model(database)
    execute(database, """update dbml_model_versions set settings = '{"family": "forest", "settings": {"a": 1}}'""")
    monkeypatch.setattr(training, "train", train)
    retrain(database, force=True)
    set_day(HISTORY_DAYS + 1)
    retrain(database, force=True, tune=True)

    assert calls == [{"settings": ModelSettings("forest", {"a": 1})}, {"model": "auto"}]
    assert select(database, "select action, cause, outcome from dbml_retrainings order by started_at") == [
        ("train", "forced", "unchanged"),
        ("tune", "forced", "unchanged"),
    ]


def test_old_checks_go_and_a_check_of_the_past_is_not_recorded(database, set_day):
    with_a_model(database)
    for day in (45, 46, 136):
        set_day(day)
        check_drift(database)
    (past,) = check_drift(database, as_of=at(40 * DAY_MINUTES))

    assert past.window_end_at == at(40 * DAY_MINUTES)
    assert select(database, "select count(distinct checked_at) from dbml_drift") == [(2,)]


@on_one_database
def test_the_commands(database, database_url, set_day):
    def dbml(*arguments):
        return CliRunner().invoke(app, [*arguments, "--db", database_url], catch_exceptions=False).stdout

    assert "nothing for such a model to learn from" in dbml("drift")
    with_a_model(database)

    assert "Durations are steady in 2 of the 2 processes" in dbml("drift")
    (report,) = json.loads(dbml("drift", "--json"))
    assert (report["task"], report["action"], report["findings"][0]["is_drifted"]) == (TASK, "none", False)
    assert dbml("retrain").startswith("remaining_time: Nothing calls for training.")
    with pytest.raises(DbmlError, match="no task 'risk'"):
        dbml("retrain", "--task", "risk")
