from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from dbml.errors import DbmlError
from dbml.forecast.computing import compute_forecast, read_inputs
from dbml.forecast.fits import FitReader, Fits
from dbml.forecast.steps import runs
from dbml.forecast.what_if import what_if
from dbml.times import from_ms, to_ms
from tests.forecast.test_agreement import assert_agrees
from tests.support.nights import (
    at,
    is_near,
    load_deadlines,
    load_dependencies,
    load_log,
    load_schedules,
    nightly,
    select,
    tick,
)
from tests.support.steps import DIAMOND, graph_run, graph_runs, rows_of

# `stock` has ten minutes to spare.
UNEVEN = DIAMOND | {"stock": (10, ["extract"])}
BRANCHES_STARTED = [("01:00", "extract", "start"), ("01:10", "extract", "complete")] + [
    ("01:10", step, "start") for step in ("orders", "stock")
]


def steps_at(database, moment):
    run = tick(database, moment)["load"]
    steps = select(database, "select * from dbml_step_forecast").set_index("activity")
    timed = steps.dropna(subset="eta_at")
    assert (timed["expected_start_at"] <= timed["eta_at"]).all()
    assert (moment <= timed["eta_low_at"]).all()
    assert ((timed["eta_low_at"] <= timed["eta_at"]) & (timed["eta_at"] <= timed["eta_high_at"])).all()
    for column in ("eta_at", "eta_low_at", "eta_high_at"):
        assert (timed[column] <= getattr(run, column) + timedelta(milliseconds=2)).all()
    return run, steps


def assert_ends_with_the_run(step, run):
    for column in ("eta_at", "eta_low_at", "eta_high_at"):
        assert is_near(step[column], getattr(run, column), 0.001)


def test_every_step_yet_to_end_is_forecast_and_the_last_ends_with_the_run(database):
    load_log(database, graph_runs(UNEVEN, range(1, 21), noise=0.05), rows_of(21, *BRANCHES_STARTED))
    run, steps = steps_at(database, at(21, "01:15"))
    assert steps["state"].to_dict() == {"orders": "running", "stock": "running", "merge": "waiting", "mail": "waiting"}
    for step, clock in {"stock": "01:20", "orders": "01:30", "merge": "01:40", "mail": "01:42"}.items():
        assert is_near(steps["eta_at"][step], at(21, clock))
    assert steps["expected_start_at"]["orders"] == at(21, "01:10")
    assert is_near(steps["expected_start_at"]["merge"], at(21, "01:30"))
    assert set(steps.index[steps["is_critical"] == 1]) == {"orders", "merge", "mail"}
    assert set(steps["run_probability"]) == {1}
    assert_ends_with_the_run(steps.loc["mail"], run)

    # The short branch hangs, and takes over the critical path.
    load_log(database, rows_of(21, ("01:30", "orders", "complete")))
    run, steps = steps_at(database, at(21, "01:50"))
    assert set(steps.index[steps["is_critical"] == 1]) == {"stock", "merge", "mail"}
    assert steps["expected_start_at"]["merge"] >= steps["eta_at"]["stock"]
    assert_ends_with_the_run(steps.loc["mail"], run)


def test_the_steps_of_a_blocked_run_wait_for_the_restart(database):
    failed = [("01:20", "stock", "complete"), ("01:25", "orders", "error")]
    load_log(database, graph_runs(UNEVEN, range(1, 11)), rows_of(11, *BRANCHES_STARTED, *failed))
    run, steps = steps_at(database, at(11, "01:30"))
    assert steps["state"].to_dict() == {"orders": "failed", "merge": "waiting", "mail": "waiting"}
    assert steps["expected_start_at"]["orders"] > at(11, "02:00")
    assert_ends_with_the_run(steps.loc["mail"], run)


def test_a_run_that_is_slow_so_far_is_expected_to_stay_slow(database):
    chain = {f"s{n}": (5, [f"s{n - 1}"] * (n > 0)) for n in range(12)}
    rng = np.random.default_rng(0)
    history = [graph_run(chain, day, rng, pace=2 if day % 6 == 2 else 1, noise=0.05) for day in range(1, 25)]
    load_log(database, *history, graph_run(chain, 25, rng, pace=2, noise=0))
    _, steps = steps_at(database, at(25, "01:35"))
    assert is_near(steps["eta_at"]["s7"], at(25, "02:20"), 4)


def test_the_chance_of_running_follows_weekdays_changes_and_the_path_taken(database):
    chain = {"a": (5, []), "old": (1, ["a"]), "new": (1, ["old"]), "monday": (1, ["new"]), "maybe": (1, ["monday"])}
    chain |= {"z": (9, ["maybe"])}
    rng = np.random.default_rng(0)

    def left_out(day):
        return ["old" if day > 20 else "new"] + ["monday"] * (day % 7 != 4) + ["maybe"] * (day % 2)

    load_log(database, *(graph_run(chain, day, rng, without=left_out(day)) for day in range(1, 27)))
    chances = steps_at(database, at(25, "01:01"))[1]["run_probability"].to_dict()
    assert chances == {"a": 1, "new": 1, "monday": 1, "maybe": pytest.approx(0.5, abs=0.2), "z": 1}
    assert set(steps_at(database, at(25, "01:10"))[1].index) == {"z"}
    assert set(steps_at(database, at(26, "01:01"))[1].index) == {"a", "new", "maybe", "z"}


def test_a_step_that_no_finished_run_had_gets_an_eta(database):
    load_log(database, graph_runs(UNEVEN, range(1, 11)), rows_of(11, *BRANCHES_STARTED, ("01:12", "audit", "start")))
    assert at(11, "01:15") < steps_at(database, at(11, "01:15"))[1]["eta_at"]["audit"] < at(11, "01:35")


def test_steps_with_no_logged_start_or_no_history(database):
    chain = {"a": (10, []), "b": (10, ["a"]), "c": (10, ["b"]), "d": (10, ["c"])}
    ends = [row for row in graph_runs(chain, range(1, 12), noise=0.02) if row[4] != "start"]
    load_log(database, ends, rows_of(11, ("01:00", "x", "start"), process="new"))
    tick(database, at(11, "01:25"))
    steps = select(database, "select * from dbml_step_forecast").set_index("activity")
    assert set(steps.index) == {"c", "d", "x"}
    assert is_near(steps["eta_at"]["c"], at(11, "01:30"))
    assert steps["state"]["x"] == "running"
    assert pd.isna(steps["eta_at"]["x"])


@pytest.mark.parametrize("clock", ["00:30", "01:15"])
def test_a_deadline_on_a_step_gets_a_probability_that_agrees_with_its_range(database, clock):
    load_log(database, graph_runs(UNEVEN, range(1, 21)), rows_of(21, *BRANCHES_STARTED))
    load_schedules(database, ("load", "0 1 * * *"))
    tick(database, at(21, clock))
    now_ms, rows = to_ms(at(21, clock)), []
    with database.reading() as session:
        inputs = read_inputs(session, now_ms)
        run = inputs.graph.runs[0]
        key = dict(map(tuple, session.rows("forecast/steps#activities", process_key=run.process_key)))["orders"]
        for minute in range(18, 45, 2):
            run.step_deadlines = {key: to_ms(at(21, f"01:{minute}"))}
            steps = runs.read_steps(session, inputs.graph, FitReader(session, now_ms, Fits()))
            forecast = compute_forecast(replace(inputs, steps=steps))
            assert len(forecast.steps) == (4 if run.score else 1)
            rows += [step for step in forecast.steps if step.activity_key == key]
    rows = pd.DataFrame(rows)
    names = {"eta_at": "eta_ms", "eta_low_at": "low_ms", "eta_high_at": "high_ms", "deadline_at": "deadline_ms"}
    assert_agrees(rows.assign(**{name: rows[column].map(from_ms) for name, column in names.items()}), margin=0.0051)
    assert rows["miss_probability"].is_monotonic_decreasing
    assert rows["miss_probability"].iloc[-1] < 0.05 < 0.95 < rows["miss_probability"].iloc[0]


def test_past_the_limit_the_latest_runs_get_their_steps(database, monkeypatch):
    monkeypatch.setattr(runs, "MOST_FORECAST_STEPS", 2 * runs.LEAST_STEPS_OF_A_RUN)
    opened = [rows_of(day, ("01:00", "extract", "start")) for day in (11, 12, 13)]
    load_log(database, graph_runs(DIAMOND, range(1, 11)), *opened)
    tick(database, at(13, "01:05"))
    assert set(select(database, "select case_id from dbml_step_forecast")["case_id"]) == {"day12", "day13"}
    assert len(select(database, "select * from dbml_forecast where case_id is not null")) == 3


def test_what_if_takes_steps_and_negative_amounts(database):
    history = graph_runs(UNEVEN, range(1, 11), noise=0.02), nightly("report", "01:43", 5)
    load_log(database, *history, rows_of(11, *BRANCHES_STARTED))
    load_schedules(database, ("load", "0 1 * * *"), ("report", "0 1 * * *"))
    load_dependencies(database, ("report", "load"))
    tick(database, at(11, "01:12"))

    def moved(name, minutes):
        effects = what_if(database, {name: timedelta(minutes=minutes)}).effects
        assert [effect.process for effect in effects] == ["load", "report"]
        return [(effect.new_eta_at - effect.eta_at) / timedelta(minutes=1) for effect in effects]

    for name, minutes, expected in [
        ("load/orders", 30, 30),
        ("load/stock", 3, 0),
        ("load/stock", 30, 20),
        ("load/orders", -15, -10),
        ("load", -5, -5),
        ("load", -500, -30),
    ]:
        assert moved(name, minutes) == pytest.approx([expected] * 2, abs=1.5), (name, minutes)
    for name, message in [
        ("load/order", "Did you mean orders"),
        ("load/extract", "has ended"),
        ("lod/x", "no process"),
    ]:
        with pytest.raises(DbmlError, match=message):
            moved(name, 5)


def test_what_if_judges_the_deadlines_of_steps(database):
    history = graph_runs(UNEVEN, range(1, 11), noise=0.02), nightly("report", "01:43", 5)
    load_log(database, *history, rows_of(11, *BRANCHES_STARTED))
    load_schedules(database, ("load", "0 1 * * *"), ("report", "0 1 * * *"))
    load_dependencies(database, ("report", "load"))
    load_deadlines(database, ("load", "01:25", "stock"), ("report", "02:05", "work"))
    tick(database, at(11, "01:12"))

    for name, minutes, missed in [("load/stock", 8, "stock"), ("load/orders", 30, "work")]:
        steps = what_if(database, {name: timedelta(minutes=minutes)}).step_effects
        assert [step.activity for step in steps] == ["stock", "work"]
        for step in steps:
            assert step.miss_probability < 0.1
            assert step.new_miss_probability == pytest.approx(int(step.activity == missed), abs=0.15)


def test_no_step_starts_before_its_run(database):
    load_log(database, graph_runs(UNEVEN, range(1, 11)), nightly("report", "01:50", 20))
    load_schedules(database, ("load", "0 1 * * *"), ("report", "0 1 * * *"))
    load_dependencies(database, ("report", "load"))
    load_deadlines(database, ("load", "02:00", "extract"), ("report", "03:00", "work"))
    for clock in ("00:30", "01:20", "02:10", "03:30"):
        tick(database, at(11, clock))
        steps, whole = (select(database, f"select * from {view}") for view in ("dbml_step_forecast", "dbml_forecast"))
        both = steps.merge(whole, on=["process", "scheduled_at"], suffixes=("", "_of_run"))
        assert len(both) >= 2
        assert (both["expected_start_at"] >= both["expected_start_at_of_run"] - timedelta(milliseconds=2)).all()
