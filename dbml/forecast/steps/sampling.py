"""Samples the work that is left in a run, step by step.

Each sample goes on as one past run did, chosen by how recent it is and how like this run so far. Steps that are slow
together therefore stay together. The samples pass through the graph of steps, at the pace that this run has shown.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dbml.forecast.draws import Flags, Floats, Samples
from dbml.forecast.steps.history import StepHistory
from dbml.forecast.steps.progress import Progress

STEP_SAMPLE_COUNT = 200
EVEN_SHARES = (np.arange(STEP_SAMPLE_COUNT) + 0.5) / STEP_SAMPLE_COUNT
# A Gumbel distribution around its median: a run is more often much slower than much faster.
SKEWED = np.log(np.log(2) / -np.log(EVEN_SHARES)).astype(np.float32)
# Differences well under this share of a run's length do not tell two runs apart.
SLACK_SHARE = 0.07
# A run this many back weighs a quarter of the latest. At today's levels it ages half as fast.
QUARTER_WEIGHT_AGE = 10
OVERRUN_DISTANCE = 3
# The pace counts as if this many steps had gone as they did in the past run.
PACE_PRIOR_STEPS = 3
LARGEST_PACE = 1.5
# Pace stretches a step up to this many times the typical step. Beyond that, a step is waiting rather than working.
PACED_LENGTH = 30
# No run repeats another: a sample takes this share of its steps from other runs, and varies by these factors.
BORROWED_SHARE, RUN_NOISE, STEP_NOISE = 0.15, 0.07, 0.1
# A step that has outlasted its history goes on for about this share of its time so far.
OVERRUN_SHARE = 0.3
# History rules on what is left of a step only while the runs that it has not outlasted weigh well over this.
LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class StepSamples:
    """A row per step yet to end, parents first, and a column per sample. Times are seconds of work from now."""

    activity_keys: list[int]
    # running, failed or waiting
    states: list[str]
    # The rows that each waits for.
    parents: list[list[int]]
    # As if the step runs, whether or not it does in that sample.
    starts: Samples
    ends: Samples
    is_present: Flags
    run_ends: Samples


@dataclass(frozen=True)
class Situation:
    """What is known of the run. It may not have started."""

    progress: Progress
    elapsed_seconds: float
    # From Monday as 0.
    weekday: int
    is_stopped: bool
    seed: int


def sample_steps(history: StepHistory, now: Situation, longer: Mapping[int, float] | None = None) -> StepSamples:
    """`longer` gives the seconds that some steps, by activity key, are supposed to take beyond the forecast."""
    rng = np.random.default_rng(now.seed)
    states, since_start, since_end = _standing(history, now)
    scenarios = np.hstack([history.durations, history.current_durations])
    weights, paces = _likeness(history, scenarios, states, since_start - since_end)
    rows = np.flatnonzero((states != "finished") & (states != "skipped"))
    places = {row: place for place, row in enumerate(rows.tolist())}
    parents = [[places[parent] for parent in history.parents[row] if parent in places] for row in places]

    chosen = rng.permutation(weights.cumsum().searchsorted(EVEN_SHARES))
    shape = len(rows), STEP_SAMPLE_COUNT
    lenders = chosen[rng.integers(STEP_SAMPLE_COUNT, size=shape)]
    sources = np.where(rng.random(shape, np.float32) < BORROWED_SHARE, lenders, chosen)
    noise = (1 + STEP_NOISE * rng.standard_normal(shape, np.float32)) * rng.permutation(np.exp(RUN_NOISE * SKEWED))
    paced = np.minimum(scenarios[rows], PACED_LENGTH * _typical_step(history))
    scenarios = scenarios[rows] + paced * (paces - 1).astype(np.float32)
    durations = np.take_along_axis(scenarios, sources, axis=1) * noise
    runs = chosen % len(history.tails)
    lags, is_present = history.lags[rows][:, runs], history.is_present[rows][:, runs]
    by_weekday = history.by_weekday[rows, now.weekday]
    is_present[by_weekday >= 0] = by_weekday[by_weekday >= 0, None]

    for place, row in enumerate(places):
        if states[row] != "waiting":
            lags[place], is_present[place] = 0, True
        if states[row] == "running":
            durations[place] = _time_left(durations[place], scenarios[place], weights, since_start[row], rng)
        elif states[row] == "waiting" and not parents[place] and not now.is_stopped:
            waited = min((since_end[parent] for parent in history.parents[row]), default=now.elapsed_seconds)
            if history.has_logged_starts:
                lags[place] = _time_left(lags[place], np.tile(history.lags[row], 2), weights, waited, rng)
            else:
                durations[place] = _time_left(durations[place], scenarios[place], weights, waited, rng)
    for key, seconds in (longer or {}).items():
        if (place := places.get(history.rows.get(key, -1), -1)) >= 0:
            durations[place] = np.maximum(durations[place] + seconds, 0)

    ready, done = _through_graph(parents, (lags + durations) * is_present)
    tails = history.tails[runs]
    if not len(rows):
        tails = _time_left(tails, np.tile(history.tails, 2), weights, since_end.min(), rng)
    return StepSamples(
        history.activity_keys[rows].tolist(),
        states[rows].tolist(),
        parents,
        ready + lags,
        (ready + lags + durations).astype(np.float32),
        is_present,
        done.max(axis=0, initial=0) + tails,
    )


def _standing(history: StepHistory, now: Situation) -> tuple[NDArray[np.str_], Floats, Floats]:
    """Each step's state, and the seconds since it started and ended. A failure that the run got past is finished."""
    states = ["waiting"] * len(history.activity_keys)
    since_start, since_end = np.zeros(len(states)), np.full(len(states), now.elapsed_seconds)
    for key, step in now.progress.items():
        if (row := history.rows.get(key)) is not None:
            states[row], _, since_start[row], since_end[row] = step
    is_passed = [False] * len(states)
    for row in reversed(range(len(states))):
        if states[row] == "failed" and (is_passed[row] or not (now.is_stopped or history.retry_share >= 0.5)):
            states[row] = "finished"
        elif states[row] == "waiting" and is_passed[row]:
            states[row] = "skipped"
        if states[row] != "waiting":
            for parent in history.parents[row]:
                is_passed[parent] = True
    return np.array(states), since_start, since_end


def _likeness(
    history: StepHistory, scenarios: Samples, states: NDArray[np.str_], spent: Floats
) -> tuple[Floats, Floats]:
    """Each scenario's weight, and how many times slower than it this run has been."""
    slack, small = SLACK_SHARE * history.usual_run_seconds + 1e-3, 0.3 * _typical_step(history)
    is_finished, is_running = states == "finished", states == "running"
    taken, past = spent[is_finished, None], scenarios[is_finished]
    distances = (np.abs(taken - past) / (taken + past + slack)).sum(axis=0)
    ratios = np.log((taken + small) / (past + small)).clip(-LARGEST_PACE, LARGEST_PACE)
    taken, past = spent[is_running, None], scenarios[is_running]
    distances += OVERRUN_DISTANCE * (np.maximum(taken - past, 0) / (taken + past + slack)).sum(axis=0)
    # A run that took another path is no guide to which steps are left.
    has_started = (states != "waiting") & (states != "skipped")
    has_differed = history.is_present[states != "waiting"] != has_started[states != "waiting", None]
    distances += 0.3 * np.tile(has_differed.sum(axis=0), 2)

    ages, nearest = np.arange(len(history.tails)), distances.min()
    # Where even the nearest run is far off, it is trusted less.
    remoteness = 1 + (distances - nearest) / (0.2 + 0.4 * nearest)
    weights = (1 + np.concatenate([ages, ages / 2]) / QUARTER_WEIGHT_AGE) ** -2 * remoteness**-4
    return weights / weights.sum(), np.exp(ratios.sum(axis=0) / (len(ratios) + PACE_PRIOR_STEPS))


def _typical_step(history: StepHistory) -> float:
    return float(np.median(history.current_durations[:, 0])) + 1e-3


def _time_left(drawn: Samples, scenarios: Samples, weights: Floats, spent: float, rng: np.random.Generator) -> Samples:
    """What remains of each drawn time. One that has been outlasted is drawn again, among those that have not."""
    left: Samples = drawn - np.float32(spent)
    if spent <= 0 or not (count := np.count_nonzero(is_over := left <= 0)):
        return left
    lasting = (weights * (scenarios > spent)).cumsum()
    picks = lasting.searchsorted(rng.random(count) * (lasting[-1] + LEAST_WEIGHT), side="right")
    overruns = OVERRUN_SHARE * spent * np.exp(rng.standard_normal(count) - 0.3)
    left[is_over] = np.where(picks < len(scenarios), scenarios.take(picks, mode="clip") - spent, overruns)
    return left


def _through_graph(parents: list[list[int]], spans: Samples) -> tuple[Samples, Samples]:
    """When each step may start, and when it lets the next go."""
    ready, done = np.zeros((2, *spans.shape), np.float32)
    for step, awaited in enumerate(parents):
        if awaited:
            ready[step] = done[awaited[0]] if len(awaited) == 1 else done[awaited].max(axis=0)
        np.add(ready[step], spans[step], out=done[step])
    return ready, done
