"""A night that is slow so far is expected to stay slow, in other processes too."""

import numpy as np
import pytest

from tests.support.nights import at, case, load_log, load_schedules, tick

EARLY = ("a", "b", "c", "d")


@pytest.mark.parametrize(
    ("night_spread", "slow_tonight", "minutes"),
    [(0.2, EARLY, 48), (0.2, (), 30), (0, EARLY, 48), (0, ("a",), 30)],
    ids=["shared nights", "a usual night", "the first slow night", "one freak"],
)
def test_a_later_run_follows_the_night(database, night_spread, slow_tonight, minutes):
    rng = np.random.default_rng(0)
    paces = np.exp(night_spread * rng.permutation(np.linspace(-1.7, 1.7, 28)))
    clocks = dict.fromkeys(EARLY, "01:00") | {"late": "04:00"}
    history = [
        case(process, at(day, clock), 30 * pace * rng.lognormal(0, 0.03))
        for day, pace in enumerate(paces, 1)
        for process, clock in clocks.items()
    ]
    tonight = [case(process, at(29, "01:00"), 48 if process in slow_tonight else 30) for process in EARLY]
    load_log(database, *history, *tonight)
    load_schedules(database, ("late", "0 4 * * *"), *((process, "0 1 * * *") for process in EARLY))
    forecast = tick(database, at(29, "03:00"))
    lengths = {name: (run.eta_at - run.expected_start_at).total_seconds() / 60 for name, run in forecast.items()}
    assert lengths["late"] == pytest.approx(minutes, rel=0.15)
    # Tomorrow is another night.
    assert lengths["d"] == pytest.approx(30, rel=0.15)
