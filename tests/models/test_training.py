"""Training from a log, through the gate, to a tick."""

import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

from dbml.errors import DbmlError
from dbml.learning.families import boosting
from dbml.models import sampling
from dbml.models.backtest import backtest
from dbml.models.management import list_models, promote
from dbml.models.training import train
from tests.support.logs import at, event, load, nightly_runs, select
from tests.support.training import SPACING_MINUTES, day_and_night_runs, on_one_database, store_constant_model

TICKS_ALONE = """
import sys
from datetime import datetime
sys.modules.update(dict.fromkeys(["torch", "xgboost", "skl2onnx", "onnxmltools", "optuna", "sklearn.ensemble"]))
from dbml.database.connection import Database
from dbml.models.management import promote
from dbml.monitoring.tick import score
database = Database(sys.argv[1])
for key, time in enumerate(sys.argv[2:], 1):
    promote(database, key)
    assert score(database, datetime.fromisoformat(time)).model_id == key
"""


@pytest.fixture(autouse=True)
def small_fits(monkeypatch):
    monkeypatch.setattr(sampling, "CHAIN_MIX", replace(sampling.CHAIN_MIX, most=900))
    monkeypatch.setattr(boosting, "MOST_ROUNDS", 25)


@pytest.fixture
def brief_descent(monkeypatch):
    deep = pytest.importorskip("dbml.learning.families.deep")
    monkeypatch.setattr(deep, "LEAST_ROWS", 3000)
    monkeypatch.setitem(deep.DEFAULTS, "passes", 3)


@on_one_database
def test_retraining_says_what_happened(database):
    load(database, day_and_night_runs(range(40)))
    first = train(database)
    assert first.is_promoted
    assert first.validation.mae_seconds < first.validation.statistics_mae_seconds

    again = train(database)
    assert (again.model_id, again.is_promoted) == (first.model_id, False)
    assert "Nothing has changed" in again.message
    assert "Model 1 stays in use" in again.message

    # Model 1 has been fitted to all of these cases, so they cannot judge it.
    earlier = train(database, at(32 * SPACING_MINUTES))
    assert not earlier.is_promoted
    stored = list_models(database)
    assert [model.status for model in stored] == ["active", "rejected"]
    assert "cannot be compared fairly" in stored[1].reason
    assert stored[1].reason in earlier.message


@on_one_database
def test_a_model_that_the_world_has_left_behind_is_replaced(database):
    load(database, day_and_night_runs(range(32)))
    old = train(database)
    load(database, day_and_night_runs(range(32, 90), night_factor=0.3))

    new = train(database)

    assert old.is_promoted
    assert new.is_promoted
    assert "beats plain statistics and model 1" in new.message


@on_one_database
def test_a_model_that_adds_nothing_is_not_promoted_and_a_harmful_one_is_withdrawn(database):
    load(database, nightly_runs(50, {"extract": 30}))
    promote(database, store_constant_model(database, 1))

    training = train(database)

    assert not training.is_promoted
    assert "Predictions come from statistics" in training.message
    assert [model.status for model in list_models(database)] == ["retired", "rejected"]


@on_one_database
def test_a_model_that_the_job_in_the_database_cannot_run_is_kept_but_not_promoted(database, brief_descent):
    load(database, day_and_night_runs(range(32)))
    with database.writing() as session:
        session.connection.exec_driver_sql("update dbml_state set installed_job_every_ms = 60000")

    train(database, model="gru")

    (stored,) = list_models(database)
    assert stored.status == "rejected"
    assert "cannot be compiled to SQL" in stored.reason


@on_one_database
def test_too_little_history_or_a_wrong_option_changes_nothing(database):
    load(database, nightly_runs(8, {"extract": 30}))

    assert "No model was trained" in train(database, model="auto").message
    with pytest.raises(DbmlError, match="--model auto"):
        train(database, time_limit=timedelta(minutes=1))
    assert list_models(database) == []


def test_every_kind_of_model_ticks_without_its_library_as_it_backtests(database, tmp_path, brief_descent):
    families = {"sqlite": ["gru", "auto"]}.get(database.dialect, ["transformer", "forest"])
    start = 32 * SPACING_MINUTES
    load(database, day_and_night_runs(range(32)))
    for family in families:
        train(database, model=family, time_limit=timedelta(seconds=1) if family == "auto" else None)
    rows = [(0, "start", "extract"), (4, "start", "never seen"), (40, "complete", "extract"), (50, "case_end", None)]
    load(database, [event("open", start + minutes, kind, activity) for minutes, kind, activity in rows])
    times = [at(start + 5), at(start + 10)]

    url = database.url.render_as_string(hide_password=False)
    subprocess.run([sys.executable, "-c", TICKS_ALONE, url, *(time.isoformat() for time in times)], check=True)

    live = select(database, "select model_id, remaining_seconds from dbml_prediction_history order by scored_at")
    assert [model_id for model_id, _ in live] == [1, 2]
    for (model_id, seconds), time in zip(live, times, strict=True):
        backtest(database, at(start), every=timedelta(minutes=5), out=tmp_path / "out.csv", model_ids=[model_id])
        replayed = pd.read_csv(tmp_path / "out.csv", parse_dates=["scored_at"]).set_index("scored_at")
        assert replayed["remaining_seconds"][time] == pytest.approx(seconds, abs=0.01)
