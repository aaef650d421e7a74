"""The rules of promotion, on made-up errors."""

import numpy as np
import pandas as pd
import pytest

from dbml.models.gate import Incumbent, judge
from dbml.models.replay import Errors

NOISE = np.tile([20.0, -20.0], 20)


def errors(seconds, statistics=100.0, count=40):
    columns = {"prediction_count": 1, "error_seconds": seconds, "statistics_error_seconds": statistics}
    return pd.DataFrame(columns, index=range(count))


def verdict(seconds, incumbent=None, baseline=200.0):
    return judge(Errors(40, 40, np.mean(seconds), 100, baseline, 0.9), errors(seconds), incumbent)


@pytest.mark.parametrize(
    ("seconds", "incumbent", "use", "words"),
    [
        (90, None, "new", "on 40 recent cases, it is off by 90.00 s on average, and plain statistics by 100.00 s"),
        (100, None, "current", "does not beat plain statistics"),
        (80, Incumbent(3, errors(90)), "new", "beats plain statistics and model 3"),
        (90, Incumbent(3, errors(80)), "current", "does not beat model 3"),
        (90, Incumbent(3, errors(90)), "current", "does not beat model 3"),
        (110, Incumbent(3, errors(112)), "current", "does not beat plain statistics"),
        (150, Incumbent(3, errors(120)), "current", "does not beat plain statistics"),
        (110, Incumbent(3, errors(150)), "none", "Model 3 now does worse than either"),
        (90, Incumbent(3, None), "new", "Model 3 cannot run"),
        (50, Incumbent(3, errors(90, count=4)), "current", "fitted to 36 of these 40"),
        (81 + NOISE, Incumbent(3, errors(80), is_stale=True), "new", "draws with model 3"),
        (81 + NOISE, Incumbent(3, errors(80)), "current", "does not beat model 3"),
        (81, Incumbent(3, errors(80), is_stale=True), "current", "does not beat model 3"),
        (85 + NOISE, Incumbent(3, errors(80), is_stale=True), "current", "does not beat model 3"),
    ],
)
def test_verdicts(seconds, incumbent, use, words):
    found = verdict(seconds, incumbent)

    assert found.use == use
    assert words in found.reason


def test_the_last_ten_runs_are_statistics_too():
    assert verdict(90, baseline=85).use == "current"


def test_both_are_measured_on_the_same_cases():
    easy_then_hard = np.repeat([10.0, 120.0], 20)

    assert verdict(easy_then_hard, Incumbent(3, errors(100)[20:])).use == "current"
