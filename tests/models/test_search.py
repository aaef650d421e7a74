"""The search, on a clock that moves a second each time that it is read."""

from dataclasses import replace
from datetime import timedelta
from itertools import count

import numpy as np

from dbml.models.search import DEFAULT, search
from tests.support.training import made_up_problem


def search_trees(problem, seconds):
    return search(replace(problem, events=None), timedelta(seconds=seconds), count().__next__)


def test_with_no_time_the_default_stands():
    found = search_trees(made_up_problem(lambda rows: rows["smooth"]), 1)

    assert found.chosen == DEFAULT
    assert [attempt.recipe for attempt in found.attempts] == [DEFAULT]


def test_it_tries_settings_and_blends_and_gives_a_contrary_process_its_own_model():
    problem = made_up_problem(lambda rows: np.where(rows["process_key"] == 3, -1, 1) * rows["smooth"], 180, 3)

    found = search_trees(problem, 40)

    recipes = [attempt.recipe for attempt in found.attempts]
    assert {"xgboost", "forest", "xgboost+forest"} <= {recipe.name for recipe in recipes}
    assert any(recipe.settings for recipe in recipes)
    assert 3 in found.chosen.own_process_keys
    assert found.attempts[recipes.index(found.chosen)].mae_seconds < 0.5 * found.attempts[0].mae_seconds
