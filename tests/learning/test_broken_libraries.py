"""A training library that cannot be imported stops only the families that need it."""

import json
import lzma
import os
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.errors import DbmlError
from dbml.history.cleaning import clean
from dbml.learning.families import boosting
from dbml.models import sampling
from dbml.models.training import train
from dbml.risk.training import train as train_risk
from dbml.simulation.telemetry import Telemetry
from tests.releases.freeze import DATABASES
from tests.releases.test_stored_data import RELEASES, restore
from tests.risk.conftest import quick_search  # noqa: F401
from tests.support.logs import DAY_MINUTES, load, run, select
from tests.support.training import day_and_night_runs, on_one_database
from tests.support.webhooks import webhook

LIBRARIES = ("sklearn", "skl2onnx", "xgboost", "onnxmltools", "optuna", "torch")
SERVING = """
import sys
from datetime import datetime, timedelta
from dbml import times
from dbml.database.connection import Database
from dbml.drift.checking import check_drift
from dbml.monitoring.tick import score
from dbml.risk import batch, scoring
import dbml.jobs.risk, dbml.jobs.score, dbml.jobs.train, dbml.operations.scheduler

class Stopped(datetime):
    @classmethod
    def now(cls, zone=None):
        # Runs have been missed by then.
        return datetime.fromisoformat(sys.argv[2]) + timedelta(days=1)

times.datetime = Stopped
with Database(sys.argv[1]) as database:
    assert score(database).model_id
    assert scoring.score(database)
    reports = check_drift(database)
    assert [report for report in reports if report.failure or report.cause == "unusable"] == []
    assert any(report.findings for report in reports)
"""


@pytest.fixture
def break_library(monkeypatch):
    """As in a new process, the families have yet to be imported."""
    monkeypatch.setattr(sampling, "CHAIN_MIX", replace(sampling.CHAIN_MIX, most=300))
    monkeypatch.setattr(boosting, "MOST_ROUNDS", 10)
    for module in ("forest", "deep"):
        monkeypatch.delitem(sys.modules, f"dbml.learning.families.{module}", raising=False)
    return lambda *names: [monkeypatch.setitem(sys.modules, name, None) for name in names]


@on_one_database
def test_ticks_risk_scores_drift_checks_and_alerts_need_none_of_them(dialect, database_url, tmp_path):
    frozen = json.loads(lzma.decompress((max(RELEASES) / DATABASES).read_bytes()))[dialect]
    restore(database_url, dialect, frozen["dump"])
    for library in LIBRARIES:
        (tmp_path / f"{library}.py").write_text("raise RuntimeError('A training library was imported.')")
    with Database(database_url) as database, webhook() as receiver:
        migrate(database)
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "DBML_ALERT_URL": receiver.url}
        command = [sys.executable, "-c", SERVING, database_url, frozen["next_tick_at"]]
        subprocess.run(command, env=environment, check=True)

        assert select(database, "select job, last_error from dbml_health where is_failing = 1") == []
    assert receiver.taken


@on_one_database
@pytest.mark.usefixtures("quick_search")
def test_a_broken_skl2onnx_stops_only_forests(database, break_library):
    break_library("skl2onnx")
    Telemetry(entity_count=30, days=60, every=timedelta(hours=18), measure_count=1).load(database)

    assert train_risk(database, "incident_risk").model_id == 1
    with pytest.raises(DbmlError, match="forest family needs skl2onnx, which cannot be imported"):
        train_risk(database, "incident_risk", family="forest")


@on_one_database
@pytest.mark.parametrize(
    ("library", "lost", "kept"), [("skl2onnx", "forest", "xgboost"), ("xgboost", "xgboost", "forest")]
)
def test_a_search_goes_on_without_a_family_and_says_so(database, break_library, library, lost, kept):
    break_library(library, "torch")
    load(database, day_and_night_runs(range(40)))

    training = train(database, model="auto", time_limit=timedelta(milliseconds=1))

    assert training.family == kept
    assert f"left out {lost}, gru, transformer, lstm. The {lost} family needs {library}" in training.message


@on_one_database
def test_a_broken_scikit_learn_stops_the_search_for_outliers_and_no_xgboost_training(database, break_library):
    break_library("sklearn", "sklearn.ensemble")
    load(database, [row for day in range(60) for row in run(day, day * DAY_MINUTES, {"a": 90 if day == 20 else 10})])

    with pytest.raises(DbmlError, match="outliers needs scikit-learn, which cannot be imported"):
        clean(database)
    assert train(database).family == "xgboost"


@on_one_database
def test_a_family_that_is_missing_or_unknown_is_refused_with_the_fix(database, break_library):
    break_library("torch")

    with pytest.raises(DbmlError, match=r"lstm family needs torch.*\.\[deep\]"):
        train(database, model="lstm")
    with pytest.raises(DbmlError, match="xgboost, forest, gru, transformer, lstm, auto"):
        train(database, model="tree")
