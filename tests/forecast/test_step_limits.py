import tracemalloc

import numpy as np

from dbml.forecast.draws import from_interval
from dbml.forecast.graph import Run
from dbml.forecast.propagation import RunSamples
from dbml.forecast.steps.estimates import estimate_steps
from dbml.forecast.steps.history import MOST_STEPS, history_of
from dbml.forecast.steps.sampling import Situation, sample_steps


def test_the_largest_process_is_sampled_within_the_stated_memory():
    step_count = MOST_STEPS + 100
    rows = [
        (run, run, 1, 1000 * step_count, step, 1000 * step, 1000 * step + 1000, 1000, 0, 1)
        for run in (1, 2)
        for step in range(step_count)
    ]
    history, _ = history_of(np.array(rows, float), [], has_logged_starts=True)
    work = from_interval(2000, 2100, 2200, 0.9)

    tracemalloc.start()
    steps = sample_steps(history, Situation({}, 0, 0, is_stopped=False, seed=0))
    forecasts = estimate_steps(0, Run(1, 0, 0, 0), RunSamples(work, 0 * work, work), steps, {}, 0, 0.9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert len(forecasts) == MOST_STEPS
    assert peak < 50_000_000
