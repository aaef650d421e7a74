"""The search, on a clock that moves a second each time that it is read."""

from datetime import timedelta
from itertools import count

import numpy as np

from dbml.models.fitting import ModelSettings
from dbml.models.search import search
from tests.support.training import made_up_problem


def search_trees(problem, seconds):
    return search(problem, ["xgboost", "forest"], timedelta(seconds=seconds), count().__next__)


def test_with_no_time_the_default_stands():
    found = search_trees(made_up_problem(lambda rows: rows["smooth"]), 1)

    assert found.chosen == ModelSettings("xgboost")
    assert [attempt.settings for attempt in found.attempts] == [ModelSettings("xgboost")]


def test_it_tries_settings_and_blends_and_gives_a_contrary_process_its_own_model():
    problem = made_up_problem(lambda rows: np.where(rows["process_key"] == 3, -1, 1) * rows["smooth"], 180, 3)

    found = search_trees(problem, 40)

    tried = [attempt.settings for attempt in found.attempts]
    assert {"xgboost", "forest", "xgboost+forest"} <= {settings.name for settings in tried}
    assert any(settings.settings for settings in tried)
    assert 3 in found.chosen.own_process_keys
    assert found.attempts[tried.index(found.chosen)].mae_seconds < 0.5 * found.attempts[0].mae_seconds
