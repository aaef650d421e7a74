"""The best forecast there can be: the simulator's own distributions, given what has happened by a moment.

For a running case it also knows the volume and pace, which a forecaster must infer from the steps so far.
"""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
from scipy.special import ndtr, ndtri

from dbml.simulation import runs as truth
from dbml.simulation.estate import DAY, Floats
from dbml.simulation.history import Simulation
from dbml.simulation.runs import NO_STEP, Draws, Runs, lay_out, whole_seconds


def draw_finishes(
    simulation: Simulation, as_of: datetime, horizon: timedelta = timedelta(days=1), samples: int = 500, seed: int = 0
) -> dict[tuple[str, str], Floats]:
    """Sample the finish, in epoch seconds, of each run that is open, waiting or due within the horizon.

    Keys are (process, case_id). A sample is infinite if the run, or one that it waits for, fails for good.
    Injected faults are no part of the distribution; lasting changes are.
    """
    rng = np.random.default_rng(seed)
    now, last = as_of.timestamp(), (as_of + horizon).timestamp()
    finishes = {}
    by_day: dict[tuple[str, int], Floats] = {}
    for week in range(max(0, simulation.week_of(now) - 1), simulation.week_of(last) + 1):
        for name, runs in simulation.week(week)[0].items():
            case_ids = runs.case_ids
            for run in np.flatnonzero(runs.scheduled <= last).tolist():
                scheduled = np.full(samples, runs.scheduled[run])
                day = int(scheduled[0]) // DAY
                parents = [by_day[parent, day] for parent in runs.chain.depends_on]
                ready = np.max([scheduled.astype(float), *parents], axis=0)
                if runs.ended[run] <= now or np.isinf(ready).all():
                    by_day[name, day] = np.full(samples, runs.succeeded[run])
                    continue
                draws = simulation.draw(rng, runs.chain, scheduled)
                if runs.started[run] <= now:
                    draws = _continue_run(rng, runs, run, now - runs.started[run], draws)
                else:
                    lags = _lognormal_beyond(rng, runs.chain.lag_seconds, truth.LAG_SPREAD, now - ready)
                    draws.lag_seconds = whole_seconds(lags)
                sampled = Runs(runs.chain, scheduled, ready, draws, lay_out(runs.chain, draws))
                # An error that would have shown by now did not happen.
                is_possible = (draws.error_step == NO_STEP) | (sampled.started + sampled.layout.error_seconds > now)
                is_possible |= _has_erred(runs, run, now - runs.started[run])
                by_day[name, day] = np.where(
                    is_possible, sampled.succeeded, rng.choice(sampled.succeeded[is_possible], samples)
                )
                finishes[name, case_ids[run]] = by_day[name, day]
    return finishes


def _has_erred(runs: Runs, run: int, elapsed: float) -> bool:
    return bool(runs.draws.error_step[run] != NO_STEP and runs.layout.error_seconds[run] <= elapsed)


def _continue_run(rng: np.random.Generator, runs: Runs, run: int, elapsed: float, fresh: Draws) -> Draws:
    """Keep what the run has done in `elapsed` seconds, and draw the rest again."""
    actual, layout = runs.draws, runs.layout
    samples = len(fresh.error_step)
    worked = elapsed - layout.step_starts[run]
    if has_erred := _has_erred(runs, run, elapsed):
        step = actual.error_step[run]
        waited = elapsed - layout.error_seconds[run]
        worked[step] = waited - actual.wait_seconds[run]
    redrawn = _lognormal_beyond(rng, actual.median_seconds[run], runs.chain.step_spread, np.tile(worked, (samples, 1)))
    work = np.where(layout.step_ends[run] <= elapsed, actual.work_seconds[run], whole_seconds(redrawn))
    draws = replace(fresh, lag_seconds=np.full(samples, actual.lag_seconds[run]), work_seconds=work)
    if has_erred:
        waits = _lognormal_beyond(rng, truth.WAIT_SECONDS, truth.WAIT_SPREAD, np.full(samples, waited))
        waits = np.minimum(waits, truth.LONGEST_WAIT_SECONDS)
        draws.wait_seconds = np.where(worked[step] >= 0, actual.wait_seconds[run], whole_seconds(waits))
        draws.error_step = np.full(samples, step)
        draws.lost_share = (layout.error_seconds[run] - layout.step_starts[run, step]) / work[:, step]
        draws.is_fatal = np.zeros(samples, bool)
    return draws


def _lognormal_beyond(
    rng: np.random.Generator, median: Floats | float, spread: Floats | float, bound: Floats
) -> Floats:
    """Draw durations that, rounded to whole seconds, are longer than `bound`."""
    least = np.where(bound >= 1, np.floor(bound) + 0.501, 1e-9)
    tail = ndtr(-np.log(least / median) / spread) * (1 - rng.random(bound.shape))
    return np.asarray(np.maximum(least, median * np.exp(-spread * ndtri(np.maximum(tail, 1e-300)))))
