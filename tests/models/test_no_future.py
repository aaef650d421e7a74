"""What is known at a moment alone decides its features and predictions."""

import random
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from dbml.learning.families import boosting
from dbml.models.backtest import backtest
from dbml.models.features import compute_features, moments_at_events, moments_at_times, request_moments, use_encodings
from dbml.models.training import train
from dbml.monitoring.tick import score
from dbml.times import to_ms
from tests.support.logs import at, event, load, select, select_frame

CASE_COUNT = 90
SPACING = 20
CUT = 70 * SPACING + 7
RESULT_COLUMNS = ["case_id", "state", "remaining_seconds", "remaining_low_seconds", "remaining_high_seconds", "reason"]


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(boosting, "MOST_ROUNDS", 25)


def eventful_case(rng, number, offset):
    """Parallel steps, retries, tolerated errors, failures and reopenings, in runs that overlap."""
    rows, time = [], number * SPACING + offset
    for stage in (["extract"], ["left", "right"], ["publish"]):
        ends = []
        for activity in stage:
            end = time + rng.randint(1, 25)
            rows.append((time, "start", activity))
            if rng.random() < 0.15:
                rows.append((end, "error", activity))
                rows.append((end := end + rng.randint(1, 40), "start", activity))
                end += rng.randint(1, 25)
            rows.append((end, rng.choice(["complete"] * 9 + ["error"]), activity))
            ends.append(end)
        time = max(ends) + rng.choice([0, 0, 3])
    rows.append((time, rng.choice(["case_end"] * 9 + ["case_failed"]), None))
    if rng.random() < 0.2:
        again = time + rng.randint(1, 300)
        rows += [(again, "start", "left"), (again + 5, "complete", "left"), (again + 5, "case_end", None)]
    return [(minutes, event(f"{number:03}", minutes, kind, activity)) for minutes, kind, activity in rows]


def eventful_log(seed, offset=0):
    rng = random.Random(seed)
    return sorted(
        (row for number in range(CASE_COUNT) for row in eventful_case(rng, number, offset)), key=lambda row: row[0]
    )


def between(log, after, until):
    return [row for minutes, row in log if after < minutes <= until]


def features_of(database, moments):
    with database.reading() as session:
        request_moments(session, moments)
        use_encodings(session)
        return compute_features(session)


@pytest.mark.parametrize("seed", range(2))
def test_later_rows_change_no_feature(database, seed):
    log = eventful_log(seed)
    load(database, between(log, -1, CUT))
    cases = np.array(select(database, "select case_key, event_count from dbml_case_facts"))
    times = np.array([to_ms(at(minutes)) for minutes in range(CUT, 0, -7)])
    requests = [
        moments_at_times(np.repeat(cases[:, 0], len(times)), np.tile(times, len(cases))),
        moments_at_events(np.repeat(*cases.T), np.concatenate([np.arange(count) + 1 for count in cases[:, 1]])),
    ]
    before = [features_of(database, moments) for moments in requests]

    load(database, between(log, CUT, 10**6))

    for moments, expected in zip(requests, before, strict=True):
        assert len(expected) > 300
        pd.testing.assert_frame_equal(features_of(database, moments), expected)


def test_an_event_does_not_see_later_ones_at_the_same_moment(database):
    log = eventful_log(2)
    load(database, between(log, -1, 30 * SPACING))
    start = 30 * SPACING + 1
    rows = [(0, "start", "extract"), (9, "complete", "extract"), (9, "start", "left"), (9, "start", "right")]
    load(database, [event("tied", start + minutes, kind, activity) for minutes, kind, activity in rows[:2]])
    ((key,),) = select(database, "select case_key from dbml_cases where case_id = 'tied'")
    second_event = moments_at_events(np.array([key]), np.array([2]))
    expected = features_of(database, second_event)

    load(database, [event("tied", start + minutes, kind, activity) for minutes, kind, activity in rows[2:]])

    assert len(expected) == 1
    pd.testing.assert_frame_equal(features_of(database, second_event), expected)


def board_at_cut(database, events):
    load(database, events)
    assert train(database, at(CUT - 200), most_moments=1500).is_promoted
    score(database, at(CUT))
    return select_frame(database, "select * from dbml_predictions order by case_id")


def test_later_rows_change_neither_training_nor_predictions(new_database):
    log = eventful_log(3)
    with new_database() as database:
        expected = board_at_cut(database, between(log, -1, CUT))
    with new_database() as database:
        found = board_at_cut(database, between(log, -1, 10**6))

    assert len(expected) > 1
    assert expected["model_id"].notna().all()
    pd.testing.assert_frame_equal(found, expected)


def test_a_backtest_gives_what_live_ticks_gave_and_changes_nothing(database, tmp_path):
    # No case ends right on a tick: a tick would count that outcome as known, and a backtest only a moment later.
    log = eventful_log(4, offset=0.5)
    first, every = CUT - 7, 25
    load(database, between(log, -1, first))
    train(database, at(first - 200), most_moments=1500)
    first += -(to_ms(at(first)) // 60_000) % every
    boards, loaded = [], CUT - 7
    for minutes in range(first, first + 8 * every, every):
        if rows := between(log, loaded, minutes):
            load(database, rows)
        loaded = minutes
        score(database, at(minutes))
        boards.append(select_frame(database, "select * from dbml_predictions").assign(minute=minutes))
    history = select(database, "select * from dbml_prediction_history order by case_key, scored_at")

    backtest(database, at(first), at(loaded), every=timedelta(minutes=every), out=tmp_path / "replay.csv")

    replayed = pd.read_csv(tmp_path / "replay.csv", dtype={"case_id": str})
    replayed["minute"] = (pd.to_datetime(replayed["scored_at"]) - at(0)) // timedelta(minutes=1)
    live = pd.concat(boards).merge(replayed[["minute", "case_id"]])
    assert len(live) == len(replayed) > 15
    pd.testing.assert_frame_equal(
        *(frame.sort_values(["minute", "case_id"], ignore_index=True)[RESULT_COLUMNS] for frame in (live, replayed)),
        check_dtype=False,
    )
    assert select(database, "select * from dbml_prediction_history order by case_key, scored_at") == history
