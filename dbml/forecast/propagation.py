"""Samples every run's start and finish, parents first. Samples are seconds from the forecast's time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dbml.forecast import draws
from dbml.forecast.draws import MIDDLE, SAMPLE_COUNT, Samples, shuffle, sometimes, time_left
from dbml.forecast.graph import Graph, Run, Score
from dbml.forecast.habits import Estate, Outlook, grace_seconds
from dbml.times import DAY_MS, HOUR_MS

LAG, DURATION, RESTART, LOSS, WAIT = range(5)
# While a failed step waits for its restart, the other branches get about this share of the remaining work done.
WORK_BESIDE_A_WAIT = 0.3
CENTURY_SECONDS = 36_500 * DAY_MS / 1000


@dataclass(slots=True)
class Estimate:
    """Every figure is read off `finishes`, so they cannot disagree. They are None where history gives no measure."""

    start_ms: int | None
    eta_ms: int | None
    low_ms: int | None
    high_ms: int | None
    miss_probability: float | None
    # When it counts, or will count, as overdue. None until it has nothing left to wait for but a file.
    overdue_ms: int | None
    # The chance that it never finishes, so that its work is left to the next run.
    loss_probability: float
    finishes: Samples


def propagate(graph: Graph, estate: Estate, level: float, delays: Mapping[Run, float]) -> dict[Run, Estimate]:
    """`delays` are the seconds by which some runs are supposed to start, restart or finish later."""
    sampler = _Sampler(graph, estate, level)
    linked = {*delays, *sampler.awaited}
    # A process may run every minute. Coming runs of one hour that stand alone differ only by a shift.
    samples_of: dict[tuple[int, int, int | None, int], Run] = {}
    for run in graph.runs:
        twin = run
        if (
            not (run.parents or run.case_key or run.file_arrived_ms or run in linked)
            and run.ready_ms == run.scheduled_ms > graph.now_ms
        ):
            allowed_ms = run.deadline_ms and run.deadline_ms - run.scheduled_ms
            likeness = run.process_key, run.local_ms // HOUR_MS, allowed_ms, run.until_ms - run.scheduled_ms
            twin = samples_of.setdefault(likeness, run)
        if twin is run:
            sampler.add(run, delays.get(run))
        else:
            sampler.estimates[run] = _shifted(sampler.estimates[twin], run.scheduled_ms - twin.scheduled_ms)
    return sampler.estimates


def _shifted(estimate: Estimate, by_ms: int) -> Estimate:
    """The samples stay as they are, since no other run reads them."""
    times = estimate.start_ms, estimate.eta_ms, estimate.low_ms, estimate.high_ms, estimate.overdue_ms
    start, eta, low, high, overdue = (ms and ms + by_ms for ms in times)
    return Estimate(
        start, eta, low, high, estimate.miss_probability, overdue, estimate.loss_probability, estimate.finishes
    )


class _Sampler:
    def __init__(self, graph: Graph, estate: Estate, level: float) -> None:
        self.graph, self.estate, self.level = graph, estate, level
        self.shown = draws.shown_positions(level)
        self.awaited = {parent for run in graph.runs for parent in run.parents}
        self.estimates: dict[Run, Estimate] = {}

    def add(self, run: Run, delay: float | None) -> None:
        outlook = self.estate.outlook(run.process_key)
        start_ms, overdue_ms, loss_rate = run.started_ms, None, outlook.loss_rate
        if run.case_key is None:
            starts, overdue_ms = self._starts(run, outlook)
            starts += delay or 0
            finishes = starts + self._duration(run, outlook) + outlook.restarts[_order(run, RESTART)]
            starts.partition(MIDDLE)
            start_ms = self._time(starts[MIDDLE])
        elif run.outcome:
            finishes = self._duration(run, outlook) + self._restart_wait(run, outlook, run.closed_ms, delay)
            loss_rate = self.estate.share_of_failures_lost if delay is None else loss_rate
        else:
            finishes, loss_rate = self._open_case(run, outlook, delay)
        # Where neither a deadline nor a dependant hangs on a sound run, its times suppose that it does finish.
        if not (run.outcome or run.deadline_ms or run in self.awaited):
            loss_rate = 0
        finishes = self._with_losses(run, outlook, finishes, loss_rate)
        self.estimates[run] = Estimate(
            start_ms, *self._interval(finishes), self._miss(run, finishes), overdue_ms, loss_rate, finishes
        )

    def _with_losses(self, run: Run, outlook: Outlook, finishes: Samples, rate: float) -> Samples:
        """A run that never finishes leaves its work to the next, which comes too late for its deadline."""
        if not (count := round(rate * SAMPLE_COUNT)):
            return finishes
        next_ms = run.until_ms if run.is_scheduled else run.scheduled_ms + DAY_MS
        wait = (max(next_ms, run.deadline_ms or 0, self.graph.now_ms) - self.graph.now_ms) / 1000
        made_good = np.nan_to_num(self._duration(run, outlook)) + np.float32(wait + 1)
        return np.where(_order(run, LOSS) < count, np.maximum(finishes, made_good), finishes)

    def _starts(self, run: Run, outlook: Outlook) -> tuple[Samples, int | None]:
        lags = outlook.lags_after(file=run.file_arrived_ms is not None)
        ready_ms = max(run.ready_ms, run.file_arrived_ms or 0)
        ready = (ready_ms - self.graph.now_ms) / 1000
        if not run.parents:
            return time_left(lags, -ready)[_order(run, LAG)], ready_ms + round(1000 * grace_seconds(lags))
        starts = np.maximum(self.estimates[run.parents[0]].finishes, np.float32(ready))
        for parent in run.parents[1:]:
            np.maximum(starts, self.estimates[parent].finishes, out=starts)
        return starts + lags[_order(run, LAG)], None

    def _duration(self, run: Run, outlook: Outlook) -> Samples:
        seconds: Samples = outlook.duration_factors[_order(run, DURATION)] * outlook.usual_seconds(run.local_ms)
        return seconds

    def _open_case(self, run: Run, outlook: Outlook, delay: float | None) -> tuple[Samples, float]:
        score = run.score
        if score is None or not (times_ms := score.times_ms):
            return draws.UNKNOWN, 0
        middle, low, high = (ms / 1000 for ms in times_ms)
        work = draws.from_interval(low, middle, high, self.level)[_order(run, DURATION)]
        share_left = times_ms[0] / (times_ms[0] + score.elapsed_ms)
        finishes = work + sometimes(outlook.waits, outlook.restart_rate * share_left)[_order(run, RESTART)]
        if score.state == "blocked":
            finishes += self._restart_wait(run, outlook, score.last_moment_ms, delay)
        else:
            finishes += self._wait_for_failed_branch(run, score, outlook, work) + (delay or 0)
        return finishes, outlook.loss_rate * share_left

    def _restart_wait(self, run: Run, outlook: Outlook, since_ms: int | None, delay: float | None) -> Samples:
        if delay is not None:
            return draws.ZEROS + delay
        waited = (self.graph.now_ms - (since_ms or self.graph.now_ms)) / 1000
        return time_left(outlook.waits, waited).take(_order(run, WAIT))

    def _wait_for_failed_branch(self, run: Run, score: Score, outlook: Outlook, work: Samples) -> Samples:
        if score.step_failed_ms is None:
            return draws.ZEROS
        waits = time_left(outlook.waits, (self.graph.now_ms - score.step_failed_ms) / 1000)
        # Some processes go on past an error, and never retry the step.
        waits = sometimes(waits, self.estate.share_of_errors_waiting)[_order(run, WAIT)]
        return np.asarray(np.maximum(waits - WORK_BESIDE_A_WAIT * work, 0))

    def _interval(self, finishes: Samples) -> tuple[int | None, int | None, int | None]:
        eta_ms, low_ms, high_ms = map(self._time, np.sort(finishes)[self.shown].tolist())
        return eta_ms, low_ms, high_ms

    def _miss(self, run: Run, finishes: Samples) -> float | None:
        if run.deadline_ms is None:
            return None
        if run.deadline_ms < self.graph.now_ms:
            return 1.0
        if math.isnan(finishes[0]):
            return None
        return np.count_nonzero(finishes > (run.deadline_ms - self.graph.now_ms) / 1000) / SAMPLE_COUNT

    def _time(self, seconds: float) -> int | None:
        return None if math.isnan(seconds) else self.graph.now_ms + round(1000 * min(float(seconds), CENTURY_SECONDS))


def _order(run: Run, purpose: int) -> NDArray[np.intp]:
    return shuffle(run.process_key, run.scheduled_ms, purpose)
