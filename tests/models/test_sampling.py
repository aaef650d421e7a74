import numpy as np
import pandas as pd
import pytest

from dbml.models.features import Encoding
from dbml.models.sampling import CASELOAD_MIX, CHAIN_MIX, Samples, case_weights, draw_moments


def random_cases(count):
    rng = np.random.default_rng(0)
    started = rng.integers(100_000, size=count)
    ended = started + rng.integers(1, 60_000, size=count)
    return pd.DataFrame(
        {"case_key": np.arange(count), "process_key": 1, "started_ms": started, "ended_ms": ended, "event_count": 9}
    )


def test_cases_still_open_do_not_make_the_sample_short():
    cases = random_cases(20_000)
    finished = cases[cases["ended_ms"] <= 100_000]
    lengths = finished["ended_ms"] - finished["started_ms"]

    weights = case_weights(finished, cases)

    assert lengths.mean() < 26_500
    assert np.average(lengths, weights=weights) == pytest.approx(30_000, rel=0.02)


@pytest.mark.parametrize(("encodings", "mix"), [([], CHAIN_MIX), ([Encoding(1, "caseload", 0, None, 1)], CASELOAD_MIX)])
def test_the_sample_is_capped_seeded_and_within_its_cases(encodings, mix):
    cases = random_cases(20_000)

    moments = draw_moments(cases, np.random.default_rng(1), encodings)

    assert moments == draw_moments(cases, np.random.default_rng(1), encodings)
    assert len(moments) == mix.most
    rows = moments.to_pandas().merge(cases)
    on_rows, timed = rows[rows["at_ms"].isna()], rows[rows["at_ms"].notna()]
    assert len(on_rows.drop_duplicates()) == mix.most * mix.event_share
    assert set(on_rows["event_number"]) == set(range(1, 9))
    assert timed["at_ms"].between(timed["started_ms"], timed["ended_ms"], inclusive="left").all()


def test_targets_turn_back_into_the_time_left():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.lognormal(10, 3, (500, 3)), columns=["remaining_ms", "estimate_ms", "scale_ms"])
    samples = Samples(rows, [])

    np.testing.assert_allclose(samples.times_left(samples.targets()), rows["remaining_ms"], rtol=1e-6, atol=1e-3)
