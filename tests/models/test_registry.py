"""Storing, promoting, rolling back and comparing, with models whose answers are known."""

import json

import pytest
import sqlalchemy

from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.models.comparison import compare
from dbml.models.management import Promotion, list_models, promote, roll_back
from dbml.monitoring.tick import score
from tests.support.logs import DAY_MINUTES, at, event, load, nightly_runs, select
from tests.support.training import store_constant_model

TONIGHT = 12 * DAY_MINUTES


@pytest.fixture
def nightly(database):
    load(database, [*nightly_runs(12, {"extract": 30}), event("tonight", TONIGHT, "start", "extract")])
    return database


def board(database):
    score(database, at(TONIGHT + 10))
    return select(database, "select model_id, remaining_seconds from dbml_predictions")[0]


def tamper(database, statement):
    with database.writing() as session:
        session.connection.execute(sqlalchemy.text(statement))


def test_promotions_are_undone_one_by_one_and_the_tick_follows(nightly):
    plain = board(nightly)
    first, second, third = (store_constant_model(nightly, value) for value in (0, 0.5, 1))
    for key in (first, second, second, first):
        promote(nightly, key)

    assert [model.status for model in list_models(nightly)] == ["active", "retired", "rejected"]
    assert board(nightly) == (first, plain.remaining_seconds)
    assert roll_back(nightly) == Promotion(second, first)
    assert board(nightly).remaining_seconds > plain.remaining_seconds
    assert promote(nightly, third) == Promotion(third, second)
    assert [roll_back(nightly).model_id for _ in range(3)] == [second, first, None]
    assert board(nightly) == plain
    assert select(nightly, "select model_key from dbml_active_models") == [(None,)]
    with pytest.raises(DbmlError, match="no promotion to roll back"):
        roll_back(nightly)

    view = "select mae_seconds, statistics_mae_seconds, baseline_mae_seconds, coverage, metrics from dbml_models"
    *figures, metrics = select(nightly, view)[0]
    assert figures == [1.5, 2.5, 3.5, 0.875]
    assert json.loads(metrics)["mae_seconds"] == 1.5


def test_a_model_that_cannot_run_is_never_put_in_use(nightly):
    good, damaged, later = (store_constant_model(nightly, value) for value in (0, 0.1, 0.2))
    odd = store_constant_model(nightly, 0, feature="phase_of_moon")
    promote(nightly, damaged)
    promote(nightly, good)
    tamper(nightly, f"update dbml_model_parts set checksum = 'x' where model_key = {damaged} and part = 'low'")
    tamper(nightly, f"update dbml_model_versions set format_version = 2 where model_key = {later}")

    for key, words in ((damaged, "checksum"), (later, "later version"), (odd, "phase_of_moon"), (10**30, "no model")):
        with pytest.raises(DbmlError, match=words):
            promote(nightly, key)
    with pytest.raises(DbmlError, match="checksum"):
        roll_back(nightly)

    assert board(nightly).model_id == good


def test_models_are_compared_on_cases_that_none_was_fitted_to(nightly):
    keys = [key for (key,) in select(nightly, "select case_key from dbml_cases order by started_at")]
    far = store_constant_model(nightly, 0.5, fitted_cases=keys[:8])
    near = store_constant_model(nightly, 0.1, fitted_cases=keys[:3])
    promote(nightly, far)

    standings = compare(nightly)

    assert [(s.model_id, s.is_active, s.errors.case_count) for s in standings] == [(near, False, 4), (far, True, 4)]
    with pytest.raises(DbmlError, match="No finished case is new"):
        compare(nightly, [near, store_constant_model(nightly, 0, fitted_cases=keys)])


def test_each_task_has_its_own_model_in_use(nightly):
    timing = store_constant_model(nightly, 1)
    with nightly.writing() as session:
        model = registry.NewModel(
            task="incident_risk",
            family="tree",
            parts={"probability": b"graph"},
            feature_names=["a"],
            settings={},
            metrics={"summary": "precision 0.9"},
            trained_until_ms=0,
            trained_case_count=1,
        )
        risk = registry.register(session, model, "For a test.")
    promote(nightly, timing)

    assert promote(nightly, risk) == Promotion(risk, None, "incident_risk")
    assert [(model.status, model.summary) for model in list_models(nightly)] == [
        ("active", None),
        ("active", "precision 0.9"),
    ]
    with pytest.raises(DbmlError, match="is for incident_risk"):
        compare(nightly, [risk])
    assert roll_back(nightly, "incident_risk") == Promotion(None, risk, "incident_risk")
    assert [model.status for model in list_models(nightly)] == ["active", "retired"]
