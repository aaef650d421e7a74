"""Attributes that were filled in after a run had ended are not learned from, and honest ones still are."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from dbml.models.backtest import backtest
from dbml.models.encodings import learn_encodings
from dbml.models.sampling import training_cases
from dbml.models.training import train
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from dbml.times import to_ms
from tests.support.logs import DAY_MINUTES, at, select

STEPS = ("pull", "merge", "push")


def nights(seed, count=400):
    """A row per night. Its size and mode are known when it starts, and set its length."""
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame({"size": rng.lognormal(0, 0.4, count), "is_full": rng.random(count) < 0.3})
    runs["is_retried"] = rng.random(count) < 0.25
    for step in STEPS:
        runs[step] = 20 * runs["size"] * rng.lognormal(0, 0.15, count) * np.where(runs["is_full"], 2, 1)
    runs["merge"] += 40 * runs["is_retried"]
    return runs.assign(total=runs[list(STEPS)].sum(axis="columns"), noise=rng.normal(0, 1, count))


def load_nights(database, runs, attributes, until=None):
    rows = []
    for day, night in runs.iterrows():
        start, carried = day * DAY_MINUTES, {name: values[day] for name, values in attributes.items()}
        events = []
        for step in STEPS:
            events.append((start, step, "start"))
            if step == "merge" and night["is_retried"]:
                events += [(start + 40, step, "error"), (start + 40, step, "start")]
            start += night[step]
            events.append((start, step, "complete"))
        rows += [
            {"case_id": f"n{day}", "occurred_at": at(minute), "activity": step, "event_type": kind, **carried}
            for minute, step, kind in [*events, (start, None, "case_end")]
            if until is None or minute <= until
        ]
    load_table(database, pd.DataFrame(rows), f"from {runs.index[0]}", LoadOptions(process="orders"))


def learned(database):
    until_ms = to_ms(at(10**6))
    with database.reading() as session:
        rows = learn_encodings(session, training_cases(session, until_ms), np.random.default_rng(0), until_ms)
    used = {row.label.split('"')[1] for row in rows if row.kind in {"text", "number"}}
    return used, {row.label for row in rows if row.kind == "hindsight"}


def honest(runs):
    return {
        "megabytes": (1000 * runs["size"]).round(),
        "load_mode": runs["is_full"].map({True: "full", False: "delta"}),
        "planned_duration": (runs["total"] * np.exp(0.1 * runs["noise"])).round(),
    }


@pytest.mark.parametrize("seed", range(2))
def test_each_kind_of_hindsight_is_told_from_an_honest_cause(database, seed):
    runs = nights(seed)
    blurred = runs["total"] + 15 * runs["noise"]
    hindsight = {
        "x1": runs["total"].round(),
        "x2": (runs["total"] * 60 + 7 + runs["noise"]).round(),
        "x3": (runs["total"] * 0.37).round(2),
        "x4": pd.cut(runs["total"], [0, 60, 120, 10**4], labels=["a", "b", "c"]).astype(str),
        "x5": runs["is_retried"].map({True: "y", False: "n"}),
        "x6": (blurred > 100).map({True: "warning", False: "ok"}),
        "final_grade": (blurred > 90).map({True: "b", False: "a"}),
    }
    load_nights(database, runs, honest(runs) | hindsight)

    assert learned(database) == (set(honest(runs)), set(hindsight))


def test_the_length_of_a_later_part_and_an_overrun_are_hindsight(database):
    runs = nights(7)
    hindsight = {
        "x1": (runs["push"] * 60).round(),
        "x2": (runs["merge"] + runs["push"]).round(1),
        "x3": (runs["total"] - 110).clip(lower=0).round(),
    }
    load_nights(database, runs, honest(runs) | hindsight | {"pause_minutes": runs["push"].round(1)})

    assert learned(database) == ({*honest(runs), "pause_minutes"}, set(hindsight))


def test_a_cause_that_splits_the_lengths_with_a_gap_is_no_grade(database):
    runs = nights(2)
    runs["push"] += 1000 * runs["is_full"]
    load_nights(database, runs, {"load_mode": honest(runs)["load_mode"]})

    assert learned(database) == ({"load_mode"}, set())


@pytest.mark.parametrize(("placeholder", "grade"), [(None, None), (0, "tbd")])
def test_one_open_run_shows_what_is_filled_in_later(database, placeholder, grade):
    runs = nights(3, 401)
    later = {"x1": (runs["total"] * np.exp(0.2 * runs["noise"])).round(3), "x2": (runs["size"] > 1).astype(str)}
    load_nights(database, runs[:400], honest(runs) | later)
    assert learned(database) == ({*honest(runs), *later}, set())

    unfilled = {"x1": {400: placeholder}, "x2": {400: grade}}
    load_nights(database, runs[400:], honest(runs) | unfilled, until=400 * DAY_MINUTES)

    assert learned(database) == (set(honest(runs)), set(later))


def test_an_attribute_that_changes_from_step_to_step_is_no_placeholder(database):
    runs = nights(5, 200)
    rows = [
        (f"n{day}", at(day * DAY_MINUTES + number * night["total"]), step, step + "-" + "ab"[night["is_full"]])
        for day, night in runs.iterrows()
        for number, step in enumerate(STEPS if day < 199 else STEPS[:2])
    ]
    table = pd.DataFrame(rows, columns=["case_id", "occurred_at", "activity", "pool"])
    database.settings.end_activities = {"*": ["push"]}
    load_table(database, table, "orders")

    assert learned(database) == ({"pool"}, set())


def test_a_model_that_read_hindsight_is_replaced_once_an_open_run_shows_it(database):
    runs = nights(6, 201)
    blurred = (runs["total"] * np.exp(0.1 * runs["noise"])).round(3)
    load_nights(database, runs[:200], {"x1": blurred})
    flattered = train(database, most_moments=2000)
    assert flattered.is_promoted

    load_nights(database, runs[200:], {}, until=200 * DAY_MINUTES)

    assert f"Model {flattered.model_id} reads hindsight" in train(database, most_moments=2000).message
    assert (flattered.model_id,) not in select(database, "select model_id from dbml_models where status = 'active'")


def test_the_error_that_training_reports_holds_live(database):
    runs = nights(4, 460)
    load_nights(database, runs[:400], {"run_minutes": runs["total"].round()})

    training = train(database, most_moments=3000)
    load_nights(database, runs[400:], {})
    live = backtest(database, at(400 * DAY_MINUTES), every=timedelta(minutes=10)).overall

    assert "hindsight" in training.message
    assert "'run_minutes'" in training.message
    assert live.mae_seconds == pytest.approx(training.validation.mae_seconds, rel=0.3)
