"""A next-step model replaces the one in use unless it does clearly worse on the latest cases."""

import numpy as np
import pytest

from dbml.models.management import promote
from dbml.structure.training import train_next_steps
from tests.support.logs import load, select
from tests.support.traces import cases
from tests.support.training import on_one_database

USUAL = "abcdef"
SCRAMBLED = [np.random.default_rng(seed).permutation(list(USUAL)) for seed in range(12)]


@pytest.fixture
def trained(database):
    load(database, cases([USUAL] * 40))
    assert train_next_steps(database).is_promoted
    return database


def in_use(database):
    return dict(select(database, "select process, trained_case_count from dbml_next_step_models"))


def test_a_model_spoiled_by_a_bad_fortnight_is_stored_once_and_not_used(trained):
    load(trained, cases(SCRAMBLED + [USUAL] * 12, first=40))

    first, again = train_next_steps(trained), train_next_steps(trained)

    assert (first.model_id, first.is_promoted, first.trusted_count) == (2, False, 1)
    assert "It does not beat the model in use: on its latest 12 cases" in first.message
    assert (again.model_id, again.is_promoted) == (2, False)
    assert select(trained, "select status from dbml_models order by model_id") == [("active",), ("rejected",)]
    assert in_use(trained) == {"orders": 40}
    promote(trained, 2)
    assert in_use(trained) == {"orders": 64}


@on_one_database
def test_each_process_is_judged_alone(trained):
    load(trained, cases(SCRAMBLED + [USUAL] * 12, first=40) + cases(["xy"] * 9, process="new"))

    training = train_next_steps(trained)

    assert training.is_promoted
    assert "1 process keeps its graph. For orders:" in training.message
    assert in_use(trained) == {"orders": 40, "new": 9}


@on_one_database
@pytest.mark.parametrize(
    "week",
    [[USUAL] * 7, ["abdcef"] * 7, ["abcxdef"] * 7, ["abef"] * 7, [USUAL] * 5 + ["abcxdef"] * 2],
    ids=["the same", "another order", "a new step", "steps gone", "a change too late for the trial"],
)
def test_a_model_that_has_learned_the_latest_week_is_used(trained, week):
    load(trained, cases(week, first=40))

    assert train_next_steps(trained).is_promoted
    assert in_use(trained) == {"orders": 47}
