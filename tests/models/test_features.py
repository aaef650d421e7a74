"""A chain's estimate follows the past runs that are most like it so far."""

import numpy as np
import pandas as pd
import pytest

from dbml.models.features import compute_features, moments_at_times, request_moments, use_encodings
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from dbml.times import to_ms
from tests.support.logs import DAY_MINUTES, at, event, load, nightly_runs, run, select

TONIGHT = 27 * DAY_MINUTES
MINUTE_MS = 60_000


def features_tonight(database, minutes):
    ((key,),) = select(database, "select case_key from dbml_cases where case_id = 'tonight'")
    times = np.array([to_ms(at(TONIGHT + minute)) for minute in minutes])
    with database.reading() as session:
        use_encodings(session)
        request_moments(session, moments_at_times(np.full(len(times), key), times))
        features = compute_features(session)
    return features.assign(minutes_left=features["estimate_ms"] / MINUTE_MS)


def steps(extract, clean, publish):
    return {"extract": extract, "clean": clean, "publish": publish}


def test_a_slow_first_step_recalls_the_rare_slow_nights(database):
    # The last slow night is older than the ten runs that say what is usual.
    nights = [steps(30, 10, 60) if day in {3, 9, 15} else steps(5, 10, 10) for day in range(27)]
    history = [row for day, night in enumerate(nights) for row in run(day, day * DAY_MINUTES, night)]
    load(database, history + run("tonight", TONIGHT, steps(30, 10, 60)))

    features = features_tonight(database, [1, 20, 35])

    assert features["minutes_left"].tolist() == [24, 80, 65]


def test_the_longest_of_parallel_steps_sets_the_estimate(database):
    def night(case, start):
        return run(case, start, {"short": 10}, closing=None) + run(case, start, {"long": 30, "publish": 5})

    history = [row for day in range(6) for row in night(day, day * DAY_MINUTES)]
    load(database, history + night("tonight", TONIGHT))

    features = features_tonight(database, [4, 20, 32])

    assert features["minutes_left"].tolist() == [31, 15, 3]
    assert features["active_count"].tolist() == [2, 1, 1]


def test_a_step_that_outlasts_every_run_has_ever_more_left(database):
    load(database, [*nightly_runs(6, steps(5, 10, 10)), event("tonight", TONIGHT, "start", "extract")])

    features = features_tonight(database, [6, 30, 300])

    assert features["minutes_left"].min() > 20
    assert features["minutes_left"].diff().dropna().gt(0).all()
    assert features["outlasting_share"].eq(0).all()


def test_pace_and_row_counts_are_set_against_recent_runs(database):
    def night(case, start, factor):
        return [
            (case, activity, at(start + 10 * factor * number), at(start + 10 * factor * (number + 1)), 1000 * factor)
            for number, activity in enumerate(["extract", "clean", "publish"])
        ]

    rows = [row for day in range(5) for row in night(str(day), day * DAY_MINUTES, 1)] + night("tonight", TONIGHT, 3)
    load_table(
        database,
        pd.DataFrame(rows, columns=["case_id", "activity", "started_at", "ended_at", "row_count"]),
        "orders",
        LoadOptions(closed=True),
    )

    before, after = features_tonight(database, [5, 65]).to_dict("records")

    assert np.isnan([before["slowness"], before["extra_rows"]]).all()
    assert [after["slowness"], after["extra_rows"]] == pytest.approx([0.5, 0.5], abs=0.01)
    assert after["latest_at_this_pace"] == pytest.approx(3 * after["similar_latest"], rel=0.01)


def test_load_counts_the_open_cases_of_every_process_and_the_month_turns(database):
    others = run("a", TONIGHT - 5, {"copy": 10}, "billing") + run("b", TONIGHT + 8, {"copy": 5}, "stock", "case_failed")
    load(database, [*nightly_runs(3, {"extract": 30}), *others, event("tonight", TONIGHT, "start", "extract")])

    features = features_tonight(database, [1, 6, 10, 14, DAY_MINUTES, 3 * DAY_MINUTES])

    assert features["open_count"].tolist() == [2, 1, 2, 1, 1, 1]
    # Tonight is 31 March.
    np.testing.assert_array_equal(features["month_turn"], [-1, -1, -1, -1, 0, np.nan])
