"""What a release stored about its models is still in force after the upgrade."""

import json
from dataclasses import replace
from datetime import datetime

import pytest

from dbml.database.schema import migrate
from dbml.drift.retraining import retrain
from dbml.learning.families import boosting
from dbml.models import sampling
from dbml.monitoring.tick import score
from tests.releases.test_stored_data import RELEASES, release  # noqa: F401
from tests.support.logs import execute, select
from tests.support.training import on_one_database

BEFORE_AND_AFTER = [
    (
        "select model_key, wanted_precision, threshold from dbml_risk_thresholds order by 1",
        "select model_key, wanted_precision, threshold from dbml_model_versions "
        "where task in ('incident_risk', 'step_failure') order by 1",
    ),
    (
        "select control_share, attribute_names, seed from dbml_risk_experiment",
        "select control_share, control_attributes, control_seed from dbml_state",
    ),
    ("select model_key from dbml_followed_model", "select max(followed_key) from dbml_active_models"),
]


@pytest.mark.parametrize("release", [folder for folder in RELEASES if folder.name == "0013"], indirect=True)
def test_thresholds_groups_and_the_compiled_model_are_carried_over(release):  # noqa: F811
    database, frozen = release
    execute(database, "delete from dbml_risk_experiment", "insert into dbml_risk_experiment values (1, 0.25, '[]', 7)")
    before = [select(database, query) for query, _ in BEFORE_AND_AFTER]
    assert all(before)

    migrate(database)

    assert [select(database, query) for _, query in BEFORE_AND_AFTER] == before
    assert select(database, "select task from dbml_active_models where sql_text is not null") == [("remaining_time",)]
    score(database, datetime.fromisoformat(frozen["next_tick_at"]), engine="sql")
    found = select(database, "select process, case_id, model_id from dbml_predictions where model_id is not null")
    assert {tuple(row) for row in found} == {tuple(row[:3]) for row in frozen["predictions"] if row[2]} != set()


@on_one_database
def test_stored_settings_serve_the_next_retraining(release, monkeypatch):  # noqa: F811
    monkeypatch.setattr(sampling, "CHAIN_MIX", replace(sampling.CHAIN_MIX, most=300))
    monkeypatch.setattr(boosting, "MOST_ROUNDS", 5)
    database, _ = release
    migrate(database)
    active = select(database, "select task, settings from dbml_models where status = 'active'")

    results = {result.task: result for result in retrain(database, force=True, tune=False)}

    for task, stored in active:
        assert results[task].outcome in {"promoted", "rejected", "unchanged"}, results[task].message
        ((new,),) = select(database, f"select settings from dbml_models where model_id = {results[task].model_id}")
        for name in ("family", "settings", "recipes"):
            assert json.loads(new).get(name) == json.loads(stored).get(name) or name not in json.loads(stored)
