"""The ETA, the range and the chance of a miss tell one story, in every state and on every view."""

from datetime import timedelta

import numpy as np
import pytest

from tests.support.nights import at, case, load_dependencies, load_log, load_schedules, nightly, select, tick

STATES = {"waiting", "waiting_for_file", "overdue", "blocked_upstream", "running", "blocked", "failed", "abandoned"}
TIMES = ["eta_at", "eta_low_at", "eta_high_at"]


def assert_agrees(rows, margin=0.0011):
    """The margin is one sample."""
    assert ((rows["eta_low_at"] <= rows["eta_at"]) & (rows["eta_at"] <= rows["eta_high_at"])).all()
    for column, share_later in (("eta_low_at", 0.95), ("eta_at", 0.5), ("eta_high_at", 0.05)):
        assert (rows.loc[rows[column] > rows["deadline_at"], "miss_probability"] >= share_later - margin).all()
        assert (rows.loc[rows[column] <= rows["deadline_at"], "miss_probability"] <= share_later + margin).all()


def troubled_runs(rng, process, clock):
    """Ten nights with restarts and with failures that nobody made good, then a night that may go any way."""
    rows, (restart_rate, loss_rate) = [], rng.uniform(0, 0.4, 2)
    for day in range(1, 11):
        start, name = at(day, clock), f"night{day}"
        if day > 2 and rng.random() < loss_rate:
            rows += case(process, start, 5, "case_failed")
            continue
        if rng.random() < restart_rate:
            rows += case(process, start, 5, "error", name)
            start += timedelta(minutes=int(rng.integers(10, 120)))
        rows += case(process, start, rng.lognormal(3, 0.3), case_id=name)
    tonight = [(), (None,), (5, "error"), (5, "case_failed")][int(process[1:]) % 4]
    return rows + (case(process, at(11, clock), *tonight) if tonight else [])


@pytest.mark.parametrize("seed", range(2))
def test_the_range_and_the_probability_agree(database, tmp_path, seed):
    rng = np.random.default_rng(seed)
    parents, children = [f"p{n}" for n in range(12)], [f"c{n}" for n in range(0, 48, 4)]
    load_log(
        database,
        *(troubled_runs(rng, name, "01:00") for name in parents),
        *(troubled_runs(rng, name, "04:00") for name in children),
    )
    files = {"p0": str(tmp_path / "never.csv")}
    calendars = {"p1": "0 1 1-11 * *"}
    load_schedules(
        database,
        *(
            (name, calendars.get(name, "0 1 * * *"), f"+{rng.integers(20, 400)}m", "", files.get(name, ""))
            for name in parents + children
        ),
    )
    load_dependencies(database, *zip(children, parents, strict=True))
    seen = set()
    for moment in (at(11, "00:30"), at(11, "01:07"), at(11, "01:40"), at(11, "04:30"), at(15, "00:00")):
        tick(database, moment)
        forecast = select(database, "select * from dbml_forecast")
        assert_agrees(forecast)
        seen |= set(forecast["state"])
        both = select(database, "select * from dbml_predictions").merge(forecast, on="case_key", suffixes=("", "_f"))
        for column in TIMES:
            assert both[column].tolist() == both[f"{column}_f"].tolist()
    assert seen == STATES


def test_a_blocked_run_counts_the_wait_with_or_without_a_schedule(database):
    load_log(database, nightly("a", "04:00", 60, range(1, 4)), case("a", at(11, "04:00"), 20, "error"))
    run = tick(database, at(11, "04:22"))["a"]
    (prediction,) = select(database, "select * from dbml_predictions").itertuples()
    assert prediction.remaining_seconds <= 3600
    assert prediction.eta_at == run.eta_at > at(11, "04:52") + timedelta(seconds=prediction.remaining_seconds)
    assert prediction.delay_seconds == pytest.approx((run.eta_at - at(11, "05:00")).total_seconds(), abs=60)
    assert "the ETA counts the usual wait for a restart" in run.reason


def test_a_sound_run_keeps_the_times_of_its_score(database):
    load_log(database, nightly("a", "04:00", 60), case("a", at(11, "04:00")))
    load_schedules(database, ("a", "0 4 * * *", "05:30"))
    tick(database, at(11, "04:22"))
    (row,) = select(database, "select * from dbml_predictions").itertuples()
    shown = [(getattr(row, column) - row.scored_at).total_seconds() for column in TIMES]
    assert shown == pytest.approx(
        [row.remaining_seconds, row.remaining_low_seconds, row.remaining_high_seconds], abs=0.002
    )
