"""Fits a run's sampled steps to the run's own samples, and reads each step's figures off them.

A run's samples come from its calibrated score, and its dependants see the same. Each sample of the steps is stretched
to end with the run's sample of the same rank, and takes that sample's waits. So the last step ends when the run does.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dbml.forecast.draws import SAMPLE_COUNT, Samples, shown_positions
from dbml.forecast.graph import Run
from dbml.forecast.propagation import RunSamples
from dbml.forecast.steps.progress import Progress
from dbml.forecast.steps.sampling import STEP_SAMPLE_COUNT, StepSamples

STRIDE = SAMPLE_COUNT // STEP_SAMPLE_COUNT
MIDDLE = STEP_SAMPLE_COUNT // 2
# A step that is less likely than this is listed only if it has a deadline.
LEAST_RUN_PROBABILITY = 0.02
# Up to this share of the time left, the score and the steps differ by chance, and only the last steps give way.
CHANCE_DIFFERENCE, LAST_STEPS_POWER = 0.5, 20
# The steps' spread goes half of the way to that of the score, once their ratio is within these limits.
WIDENING_LIMITS = 0.6, 4
# How far through the remaining work each sample meets its trouble, if it has any. The golden ratio spreads them evenly.
TROUBLE_SHARES = (np.arange(STEP_SAMPLE_COUNT) * 0.618034 % 1).astype(np.float32)


class StepForecast(NamedTuple):
    """A row of dbml_latest_steps. Its times suppose that the step runs, unless it has a deadline."""

    run_number: int
    activity_key: int
    state: str
    start_ms: int | None = None
    eta_ms: int | None = None
    low_ms: int | None = None
    high_ms: int | None = None
    run_probability: float | None = None
    is_critical: int = 0
    deadline_ms: int | None = None
    miss_probability: float | None = None
    # The step that it will wait for longest.
    parent_key: int | None = None


def estimate_steps(
    number: int, run: Run, whole: RunSamples, steps: StepSamples, progress: Progress, now_ms: int, level: float
) -> list[StepForecast]:
    picks, shown = _picks(whole.finishes, level)
    starts, ends = _fitted(steps, RunSamples(*(samples[picks] for samples in whole)), shown)
    deadlines = [run.step_deadlines.get(key) for key in steps.activity_keys]
    misses: dict[int, float] = {}
    for place, deadline_ms in enumerate(deadlines):
        if deadline_ms is not None:
            # As for a run: a step that is left out comes with the next run, too late.
            late = (max(run.until_ms, deadline_ms, now_ms) - now_ms) / 1000 + 1
            ends[place] += np.float32(late) * ~steps.is_present[place]
            misses[place] = float((ends[place] > (deadline_ms - now_ms) / 1000).mean())
    starts.partition(MIDDLE)
    if run.case_key is None:
        # The steps have fewer samples than their run, so by chance they could start before it.
        starts = np.maximum(starts, np.sort(whole.waits)[shown_positions(level)[0]])
    ends.sort()
    times_ms = (now_ms + (1000 * np.column_stack([starts[:, MIDDLE], ends[:, shown]]).astype(float)).round()).astype(
        np.int64
    )
    chances = steps.is_present.mean(axis=1).tolist()
    awaited, critical = _critical_path(steps.parents, times_ms[:, 1].tolist(), chances)

    forecasts = []
    for place, (start_ms, eta_ms, low_ms, high_ms) in enumerate(times_ms.tolist()):
        if chances[place] < LEAST_RUN_PROBABILITY and place not in misses:
            continue
        key, state, parent = steps.activity_keys[place], steps.states[place], awaited[place]
        forecasts.append(
            StepForecast(
                number,
                key,
                state,
                progress[key].first_started_ms if state == "running" else min(start_ms, eta_ms),
                eta_ms,
                low_ms,
                high_ms,
                chances[place],
                int(place in critical),
                deadlines[place],
                misses.get(place),
                None if parent is None else steps.activity_keys[parent],
            )
        )
    return forecasts


def _picks(finishes: Samples, level: float) -> tuple[NDArray[np.intp], list[int]]:
    """Evenly spaced samples of the run, among them those that it shows, and the places of these."""
    positions, shown = np.arange(STRIDE // 2, SAMPLE_COUNT, STRIDE), shown_positions(level)
    places = [position // STRIDE for position in shown]
    positions[places] = shown
    return finishes.argsort()[positions], places


def _fitted(steps: StepSamples, whole: RunSamples, shown: list[int]) -> tuple[Samples, Samples]:
    """The steps' starts and ends, with each sample beside the run's sample of the same rank."""
    order = whole.work.argsort()[steps.run_ends.argsort().argsort()]
    work, waits, finishes = (samples[order] for samples in whole)
    middle, low, high = np.sort(work)[shown]
    own_middle, own_low, own_high = np.sort(steps.run_ends)[shown]
    # The score's interval is calibrated on how past runs turned out, so it says how far to trust the steps' spread.
    below = np.sqrt(np.clip((middle - low + 1) / (own_middle - own_low + 1), *WIDENING_LIMITS))
    above = np.sqrt(np.clip((high - middle + 1) / (own_high - own_middle + 1), *WIDENING_LIMITS))
    chance = CHANCE_DIFFERENCE * own_middle
    real_difference = middle - own_middle - np.clip(middle - own_middle, -chance, chance)
    is_held = _held_steps(steps)[:, None]

    def widened(times: Samples) -> Samples:
        middles = np.partition(times, MIDDLE)[..., MIDDLE, None]
        spread = (times - middles) * np.where(times < middles, below, above)
        return np.asarray(np.maximum(middles + spread, times / 4))

    own = np.maximum(widened(steps.run_ends), 1e-3)

    def fit(times: Samples) -> Samples:
        shares = np.minimum(times / np.maximum(steps.run_ends, 1e-3), 1)
        times = widened(times)
        moved = times + real_difference * shares + (work - own - real_difference) * shares**LAST_STEPS_POWER
        moved = np.minimum(np.maximum(moved, np.minimum(times, shares * work) / 2), work)
        moved += waits * (is_held if is_held.any() else shares >= 1) + (finishes - work - waits) * (
            shares > TROUBLE_SHARES
        )
        return np.asarray(moved, np.float32)

    return fit(steps.starts), fit(steps.ends)


def _held_steps(steps: StepSamples) -> NDArray[np.bool_]:
    """The steps that the run's wait holds up: all, unless some are still running beside a failure."""
    is_idle = "running" not in steps.states
    is_held: list[bool] = []
    for state, parents in zip(steps.states, steps.parents, strict=True):
        is_held.append(is_idle or state == "failed" or any(is_held[parent] for parent in parents))
    return np.array(is_held, bool)


def _critical_path(
    parents: list[list[int]], etas_ms: list[int], chances: list[float]
) -> tuple[list[int | None], set[int]]:
    """The likely step that each waits for longest, and the chain of those that leads to the last step."""
    awaited: list[int | None] = []
    for own in parents:
        likely = [parent if chances[parent] >= 0.5 else awaited[parent] for parent in own]
        awaited.append(max((parent for parent in likely if parent is not None), key=etas_ms.__getitem__, default=None))
    likely_steps = (place for place in reversed(range(len(parents))) if chances[place] >= 0.5)
    critical, place = set(), max(likely_steps, key=etas_ms.__getitem__, default=None)
    while place is not None:
        critical.add(place)
        place = awaited[place]
    return awaited, critical
