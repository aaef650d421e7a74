"""The risk models are trained unasked, checked, and trained again."""

from datetime import timedelta

import pandas as pd
import pytest

from dbml import times
from dbml.drift.checking import check_drift
from dbml.drift.retraining import retrain
from dbml.risk import fitting
from dbml.risk.model import INCIDENT_RISK, STEP_FAILURE
from dbml.simulation.telemetry import Telemetry
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.logs import DAY_MINUTES, at, execute, select
from tests.support.training import on_one_database

TRAINED_DAY, LAST_DAY = 70, 77


@pytest.fixture
def set_time(monkeypatch):
    def move(moment):
        for module in ("dbml.times", "dbml.learning.registry", "dbml.risk.training"):
            monkeypatch.setattr(f"{module}.now_ms", lambda: times.to_ms(moment))

    monkeypatch.setattr(fitting, "TRIALS", dict.fromkeys(fitting.TRIALS, 0))
    return move


@on_one_database
def test_recalibrated_sensors_set_off_a_training(database, set_time):
    fleet = Telemetry(entity_count=30, days=LAST_DAY, every=timedelta(hours=12))
    trained_at = fleet.start + timedelta(days=TRAINED_DAY)
    measures = fleet.measures().to_pandas()
    measures.loc[measures["occurred_at"] > trained_at, ["temperature", "vibration", "voltage", "pressure"]] += 50
    load_table(database, measures, "measures", LoadOptions("measures"))
    load_table(database, fleet.incidents(), "incidents", LoadOptions("incidents"))

    set_time(trained_at)
    (first,) = retrain(database)
    (steady,) = check_drift(database)
    set_time(fleet.end)
    (second,) = retrain(database)

    assert (first.task, first.cause, first.outcome) == (INCIDENT_RISK, "no_model", "promoted")
    assert len(steady.findings) > 3
    assert all(finding.noise_limit and not finding.is_drifted for finding in steady.findings)
    assert (second.cause, second.action, second.model_id) == ("drift", "train", 2)
    assert ("p_x",) in select(database, "select measure from dbml_drift where is_drifted = 1")


def test_a_step_that_starts_failing_moves_the_outcomes_and_the_live_error(database, set_time):
    def fails(day, step):
        return (step == 0 and day % 7 < 6) or (step > 3 and day >= TRAINED_DAY)

    steps = [
        {
            "process": "orders",
            "case_id": str(day),
            "activity": f"step{step}",
            "started_at": at(day * DAY_MINUTES + step).isoformat(),
            "ended_at": at(day * DAY_MINUTES + step + 1).isoformat(),
            "status": "failed" if fails(day, step) else "success",
        }
        for day in range(LAST_DAY)
        for step in range(10)
    ]
    load_table(database, pd.DataFrame(steps), "steps", LoadOptions(closed=True))
    set_time(at(TRAINED_DAY * DAY_MINUTES))
    (first,) = retrain(database, STEP_FAILURE)
    # Scores as they were kept after each run: no step was ever thought likely to fail.
    execute(
        database,
        f"""insert into dbml_risk_history (task, subject_key, moment_ms, model_key, probability, is_flagged)
        select '{STEP_FAILURE}', s.activity_key, c.ended_ms, {first.model_id}, 0.1, 0
        from dbml_step_facts s join dbml_case_facts c on c.case_key = s.case_key""",
    )

    set_time(at(LAST_DAY * DAY_MINUTES))
    (report,) = check_drift(database, STEP_FAILURE)

    assert {"p_y", "error"} <= {finding.measure for finding in report.findings if finding.is_drifted}
    assert (report.action, report.cause) == ("train", "drift")
