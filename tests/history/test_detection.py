"""The numerical rules behind the exclusions, on seeded series."""

import numpy as np
import pandas as pd
import pytest

from dbml.history.change_points import latest_change
from dbml.history.cleaning import find_outliers

SEEDS = range(40)


def noise(seed, count, spread=0.15):
    return np.random.default_rng(seed).normal(0, spread, count)


def levels(*parts):
    return np.concatenate([np.full(count, np.log(factor)) for count, factor in parts])


def runs(log_minutes):
    keys = np.arange(len(log_minutes))
    return pd.DataFrame({"case_key": keys, "local_day": keys, "net_ms": (600_000 * np.exp(log_minutes)).round()})


@pytest.mark.parametrize("parts", [[(60, 1), (10, 2)], [(60, 1), (300, 0.5)], [(30, 6), (30, 3), (40, 1)]])
def test_the_latest_step_is_found_within_a_day_or_two(parts):
    series = levels(*parts)
    for seed in SEEDS:
        assert latest_change(series + noise(seed, len(series))).index == pytest.approx(60, abs=2)


@pytest.mark.parametrize(
    "series",
    [levels((400, 1)), levels((60, 1), (4, 5)), levels((60, 1), (10, 3), (20, 1)), np.linspace(0, 1.5, 400)],
    ids=["steady", "too recent", "passing", "drift"],
)
@pytest.mark.parametrize("spread", [0.02, 0.2])
def test_other_movements_are_no_lasting_change(series, spread):
    assert [seed for seed in SEEDS if latest_change(series + noise(seed, len(series), spread))] == []


def test_wide_noise_rarely_passes_for_a_change():
    assert sum(latest_change(noise(seed, 200, 1)) is not None for seed in SEEDS) <= 1


def test_isolated_runs_on_either_side_are_outliers():
    series = noise(0, 100)
    series[[10, 50, 51, 99]] += np.log([8, 0.05, 12, 6])
    assert find_outliers(runs(series)) == [10, 50, 51, 99]


def test_a_long_tail_a_heavy_weekday_and_a_short_history_have_no_outliers():
    assert [seed for seed in range(10) if find_outliers(runs(noise(seed, 300, 1.2)))] == []
    assert find_outliers(runs(noise(0, 140) + np.log(10) * (np.arange(140) % 7 == 0))) == []
    assert find_outliers(runs(levels((20, 1), (1, 30)))) == []
