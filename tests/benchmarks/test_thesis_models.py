"""The thesis's baselines learn what they can, and see nothing after a moment."""

import pandas as pd
import pytest

from benchmarks.thesis_models import read_steps, thesis_predictions
from dbml.times import to_ms
from tests.support.logs import at, event, load, nightly_runs, select
from tests.support.training import on_one_database


def test_steps_know_the_net_time_left(database):
    rows = [(0, "start"), (5, "error"), (25, "start"), (35, "complete")]
    load(database, [event(1, minutes, kind, "a") for minutes, kind in rows] + [event(1, 35, "case_end")])

    steps = read_steps(database)

    assert (steps[["elapsed", "remaining"]] / 60).to_numpy().tolist() == [[0, 15], [5, 10], [15, 0]]
    assert steps["error_count"].tolist() == [0, 1, 1]


@on_one_database
def test_an_answer_stands_still_or_counts_down_from_the_last_finished_step(database):
    load(database, nightly_runs(31, {"a": 10, "b": 20}))
    ((key,),) = select(database, "select case_key from dbml_cases where case_id = 'day30'")
    start = 30 * 1440
    moments = pd.DataFrame({"case_key": key, "at_ms": [to_ms(at(start + minutes)) for minutes in (15, 4, 10)]})

    still, counting = thesis_predictions(database, at(start), moments, ["xgboost"], 0)["thesis xgboost, reduced"]

    assert still / 60_000 == pytest.approx([20, 30, 20], abs=0.5)
    assert counting / 60_000 == pytest.approx([15, 26, 20], abs=0.5)
