"""When each policy trains."""

from dataclasses import replace
from datetime import timedelta

import pytest

from dbml.drift.findings import DriftCheck, Finding
from dbml.drift.policy import Past, Policy
from dbml.drift.windows import WEEK_MS, Windows
from dbml.errors import DbmlError
from dbml.settings import Settings, read_settings
from dbml.times import DAY_MS

STEADY = Finding("p_y", 0.1, 0.3, 50)
DRIFTED = Finding("p_x", 0.5, 0.3, 50, feature="volt")
LARGE_BUT_NOISE = Finding("p_x", 0.7, 0.9, 50, feature="volt")
WORSE = Finding("error", 0.5, 0.2, 50, recent_value=20, reference_value=10)
UNJUDGED = Finding("p_y", 0.1, None, 50)
TRAINED = Past(first_model_ms=0, newest_model_ms=0)


def decide(day, finding=STEADY, past=TRAINED, fault=None, **settings):
    now_ms = round(day * DAY_MS)
    check = DriftCheck(Windows(now_ms, now_ms - WEEK_MS), [finding])
    return Policy.from_settings(Settings(**settings)).decide(now_ms, past, check, fault)


def first_due(finding, **options):
    decisions = ((day, decide(day, finding, **options).cause) for day in range(1, 100))
    return next(((day, cause) for day, cause in decisions if cause), None)


@pytest.mark.parametrize(
    ("finding", "settings", "expected"),
    [
        (STEADY, {}, (14, "age")),
        (UNJUDGED, {}, (7, "age")),
        (DRIFTED, {}, (3, "drift")),
        (WORSE, {}, (3, "error")),
        (LARGE_BUT_NOISE, {}, (14, "age")),
        (LARGE_BUT_NOISE, {"retrain_on": ["published_drift"], "retrain_cooldown": "1d"}, (1, "published_drift")),
        (DRIFTED, {"retrain_on": ["published_drift"]}, (14, "age")),
        (DRIFTED, {"retrain_on": ["error"]}, (14, "age")),
        (DRIFTED, {"retrain_every": "30d"}, (30, "age")),
        (UNJUDGED, {"retrain_every": "30d"}, (30, "age")),
        (STEADY, {"retrain_every": "1d"}, (1, "age")),
        (DRIFTED, {"retrain_every": "30d", "retrain_on": ["drift"]}, (3, "drift")),
        (DRIFTED, {"retrain_every": "never"}, None),
        (STEADY, {"retrain_every": "never", "retrain_on": ["drift"]}, None),
    ],
)
def test_the_first_day_on_which_training_is_due(finding, settings, expected):
    assert first_due(finding, **settings) == expected


def test_a_period_from_the_file_or_the_environment_is_the_only_rule(tmp_path, monkeypatch):
    (tmp_path / "dbml.toml").write_text('retrain_every = "14d"')
    assert not Policy.from_settings(read_settings(tmp_path / "dbml.toml")).triggers
    monkeypatch.setenv("DBML_RETRAIN_EVERY", "14d")
    assert first_due(DRIFTED) == (14, "age")


def test_an_unknown_policy_is_refused_with_the_choices(tmp_path):
    (tmp_path / "dbml.toml").write_text('retrain_on = ["drfit"]')
    with pytest.raises(DbmlError, match=r"retrain_on.*published_drift"):
        read_settings(tmp_path / "dbml.toml")


def test_the_first_model_is_due_unless_training_is_off():
    assert decide(0, past=Past()).cause == "no_model"
    assert decide(0, past=Past(), retrain_every="never").action == "none"


def test_one_alarm_a_week_sets_off_training():
    assert first_due(DRIFTED, past=replace(TRAINED, tried_ms=0, alarmed_ms=0)) == (7, "drift")


def test_a_training_that_stored_nothing_restarts_the_clock():
    assert first_due(STEADY, past=replace(TRAINED, tried_ms=14 * DAY_MS)) == (28, "age")


def test_drift_that_the_model_has_seen_is_no_reason():
    stalled = DriftCheck(Windows(-DAY_MS, -2 * WEEK_MS), [DRIFTED])

    assert Policy.from_settings(Settings()).decide(5 * DAY_MS, TRAINED, stalled).cause is None


def test_a_model_that_cannot_run_is_replaced():
    assert first_due(STEADY, fault="Model 1 is damaged.") == (3, "unusable")


def test_the_reason_names_the_evidence_and_the_wait():
    assert decide(1, DRIFTED).reason == (
        "The check found that P(X) of volt has moved by 0.50, where chance allows 0.30. "
        "The cool-down lasts until 1970-01-04 00:00 UTC. Training is due by age on 1970-01-15 00:00 UTC."
    )


def test_a_training_tunes_when_the_last_search_is_old_enough():
    assert decide(20).action == "train"
    assert decide(20, tune_every="30d").action == "train"
    assert decide(30, tune_every="30d").action == "tune"
    assert decide(30, past=replace(TRAINED, tuned_ms=DAY_MS), tune_every="30d").action == "train"


def test_a_task_may_tune_by_default():
    month = timedelta(days=30)

    assert Policy.from_settings(Settings(), month).tune_every == month
    assert Policy.from_settings(Settings(tune_every="never"), month).tune_every is None
