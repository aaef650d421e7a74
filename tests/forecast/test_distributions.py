import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbml.forecast import draws
from dbml.forecast.durations import fit_durations

DAY_MS = 86_400_000
# The latest first. Day 19,800 was a Monday.
DAYS = np.arange(19_799, 19_699, -1)


def noisy(seconds, seed=0):
    return seconds * np.random.default_rng(seed).lognormal(0, 0.1, len(DAYS))


def test_a_weekday_effect_is_learned():
    durations = fit_durations(noisy(np.where((DAYS + 3) % 7 >= 5, 300, 600)), DAYS * DAY_MS)
    assert durations.usual_seconds(19_801 * DAY_MS) == pytest.approx(600, rel=0.07)
    assert durations.usual_seconds(19_805 * DAY_MS) == pytest.approx(300, rel=0.07)


def test_a_lasting_change_is_followed_and_a_freak_run_is_not():
    doubled = noisy(np.where(DAYS > 19_789, 1200, 600))
    assert fit_durations(doubled, DAYS * DAY_MS).usual_seconds(19_801 * DAY_MS) == pytest.approx(1200, rel=0.12)
    freak = noisy(np.where(DAYS == 19_799, 6000, 600))
    assert fit_durations(freak, DAYS * DAY_MS).usual_seconds(19_801 * DAY_MS) == pytest.approx(600, rel=0.12)


@given(st.lists(st.floats(0.001, 1e7), min_size=1, max_size=30))
def test_any_history_gives_an_ordered_finite_distribution(seconds):
    durations = fit_durations(np.array(seconds), DAYS[: len(seconds)] * DAY_MS)
    assert np.isfinite(draws.from_log_knots(durations.knots) * durations.usual_seconds(19_800 * DAY_MS)).all()
    assert durations.knots == sorted(durations.knots)


@given(st.floats(0, 1e7))
def test_a_wait_that_outlasts_history_still_has_time_left(waited):
    table = draws.from_log_knots(draws.describe(np.log([50, 60, 80]), 0.5))
    assert (draws.time_left(table, waited) >= 0).all()


def test_a_models_interval_is_kept():
    assert np.quantile(draws.from_interval(40, 60, 120, 0.9), [0.05, 0.5, 0.95]) == pytest.approx(
        [40, 60, 120], rel=0.01
    )
