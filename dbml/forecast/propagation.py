"""Samples every run's start and finish, parents first. Samples are seconds from the forecast's time."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dbml.forecast import draws
from dbml.forecast.draws import MIDDLE, SAMPLE_COUNT, Samples, shuffle, sometimes, time_left
from dbml.forecast.graph import Graph, Run
from dbml.forecast.habits import Estate, Habits, Outlook, grace_seconds
from dbml.forecast.nights import Nights, RunSoFar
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


class RunSamples(NamedTuple):
    """The net work left, the wait before it can go on, and the finish, which also counts trouble that may yet come."""

    work: Samples
    waits: Samples
    finishes: Samples


@dataclass(frozen=True)
class Suppositions:
    # The seconds by which some runs start, restart or finish later.
    delays: Mapping[Run, float] = field(default_factory=dict)
    # The seconds that their work takes longer, or less, for each sample from the shortest to the longest.
    added_work: Mapping[Run, Samples] = field(default_factory=dict)


def propagate(
    graph: Graph, habits: Mapping[int, Habits], level: float, supposed: Suppositions
) -> tuple[dict[Run, Estimate], dict[Run, RunSamples]]:
    """Every run's estimate, and the samples of those whose steps may be wanted."""
    sampler = _Sampler(graph, habits, level, supposed)
    linked = {*supposed.delays, *supposed.added_work, *sampler.awaited}
    # A process may run every minute. Coming runs of one hour that stand alone differ only by a shift.
    samples_of: dict[tuple[int, int, int | None, int], Run] = {}
    for run in graph.runs:
        twin = run
        if (
            not (run.parents or run.case_key or run.file_arrived_ms or run.step_deadlines or run in linked)
            and run.ready_ms == run.scheduled_ms > graph.now_ms
        ):
            allowed_ms = run.deadline_ms and run.deadline_ms - run.scheduled_ms
            likeness = run.process_key, run.local_ms // HOUR_MS, allowed_ms, run.until_ms - run.scheduled_ms
            twin = samples_of.setdefault(likeness, run)
        if twin is run:
            sampler.add(run)
        else:
            sampler.estimates[run] = _shifted(sampler.estimates[twin], run.scheduled_ms - twin.scheduled_ms)
    return sampler.estimates, sampler.samples


def _shifted(estimate: Estimate, by_ms: int) -> Estimate:
    """The samples stay as they are, since no other run reads them."""
    times = estimate.start_ms, estimate.eta_ms, estimate.low_ms, estimate.high_ms, estimate.overdue_ms
    start, eta, low, high, overdue = (ms and ms + by_ms for ms in times)
    return Estimate(
        start, eta, low, high, estimate.miss_probability, overdue, estimate.loss_probability, estimate.finishes
    )


class _Sampler:
    def __init__(self, graph: Graph, habits: Mapping[int, Habits], level: float, supposed: Suppositions) -> None:
        self.graph, self.estate, self.level, self.supposed = graph, Estate(habits), level, supposed
        self.nights = Nights(habits, self._runs_so_far())
        self.shown = draws.shown_positions(level)
        self.awaited = {parent for run in graph.runs for parent in run.parents}
        self.estimates: dict[Run, Estimate] = {}
        self.samples: dict[Run, RunSamples] = {}
        self.durations: dict[Run, Samples] = {}

    def _runs_so_far(self) -> Iterator[RunSoFar]:
        for run in self.graph.runs:
            if run.score and run.score.remaining_ms:
                total_ms = run.score.elapsed_ms + run.score.remaining_ms
                if (usual := self.estate.outlook(run.process_key).usual_seconds(run.local_ms)) > 0:
                    slowness = math.log(total_ms / 1000 / usual)
                    yield RunSoFar(run.process_key, run.local_ms, slowness, run.score.elapsed_ms / total_ms)

    def add(self, run: Run) -> None:
        outlook, delay = self.estate.outlook(run.process_key), self.supposed.delays.get(run)
        work, share_left = self._work(run, outlook)
        start_ms, overdue_ms, loss_rate = run.started_ms, None, outlook.loss_rate * share_left
        if run.case_key is None:
            waits, overdue_ms = self._starts(run, outlook)
            waits += delay or 0
            start_ms = self._time(np.partition(waits, MIDDLE)[MIDDLE])
        elif run.outcome:
            waits = self._restart_wait(run, outlook, run.closed_ms, delay)
            loss_rate = self.estate.share_of_failures_lost if delay is None else loss_rate
        elif run.score and run.score.state == "blocked":
            waits = self._restart_wait(run, outlook, run.score.last_moment_ms, delay)
        else:
            waits = self._wait_for_failed_branch(run, outlook, work) + (delay or 0)
        finishes = waits + work
        # Where neither a deadline nor a dependant hangs on an open case, its times suppose no further trouble.
        is_watched = run.deadline_ms or run.step_deadlines or run in self.awaited
        if run.case_key is None:
            finishes += outlook.restarts[_order(run, RESTART)]
        elif is_watched:
            finishes += sometimes(outlook.waits, outlook.restart_rate * share_left)[_order(run, RESTART)]
        loss_rate = loss_rate if is_watched or run.outcome else 0
        finishes = self._with_losses(run, outlook, finishes, loss_rate)
        self.estimates[run] = Estimate(
            start_ms, *self._interval(finishes), self._miss(run, finishes), overdue_ms, loss_rate, finishes
        )
        if (run.score or run.step_deadlines) and not math.isnan(finishes[0]):
            self.samples[run] = RunSamples(work, waits, finishes)

    def _work(self, run: Run, outlook: Outlook) -> tuple[Samples, float]:
        """The net seconds left, and the share of the run that they are."""
        share_left = 1.0
        if run.case_key is None or run.outcome:
            work = self._duration(run, outlook)
        elif run.score and (times_ms := run.score.times_ms):
            middle, low, high = (ms / 1000 for ms in times_ms)
            work = draws.from_interval(low, middle, high, self.level)[_order(run, DURATION)]
            share_left = times_ms[0] / (times_ms[0] + run.score.elapsed_ms)
        else:
            return draws.UNKNOWN, 0
        if run in self.supposed.added_work:
            work = np.maximum(work + self.supposed.added_work[run][work.argsort().argsort()], 0)
        return work, share_left

    def _with_losses(self, run: Run, outlook: Outlook, finishes: Samples, rate: float) -> Samples:
        """A run that never finishes leaves its work to the next, which comes too late for its deadline."""
        if not (count := round(rate * SAMPLE_COUNT)):
            return finishes
        next_ms = run.until_ms if run.is_scheduled else run.scheduled_ms + DAY_MS
        wait = (max(next_ms, run.deadline_ms or 0, self.graph.now_ms) - self.graph.now_ms) / 1000
        made_good = np.fmax(self._duration(run, outlook), 0) + np.float32(wait + 1)
        return np.where(_order(run, LOSS) < count, np.maximum(finishes, made_good), finishes)

    def _starts(self, run: Run, outlook: Outlook) -> tuple[Samples, int | None]:
        lags = outlook.lags_after(file=run.file_arrived_ms is not None)
        ready_ms = max(run.ready_ms, run.file_arrived_ms or 0)
        ready = (ready_ms - self.graph.now_ms) / 1000
        if run.is_supposed and not run.parents and not outlook.habits.lag_knots:
            return draws.UNKNOWN.copy(), None
        if not run.parents:
            return time_left(lags, -ready)[_order(run, LAG)], ready_ms + round(1000 * grace_seconds(lags))
        starts = np.maximum(self.estimates[run.parents[0]].finishes, np.float32(ready))
        for parent in run.parents[1:]:
            np.maximum(starts, self.estimates[parent].finishes, out=starts)
        return starts + lags[_order(run, LAG)], None

    def _duration(self, run: Run, outlook: Outlook) -> Samples:
        if run not in self.durations:
            own_factors = outlook.habits.duration_factors[_order(run, DURATION)]
            factors = self.nights.factors(run.process_key, run.local_ms, own_factors)
            self.durations[run] = factors * np.float32(outlook.usual_seconds(run.local_ms))
        return self.durations[run]

    def _restart_wait(self, run: Run, outlook: Outlook, since_ms: int | None, delay: float | None) -> Samples:
        if delay is not None:
            return draws.ZEROS + delay
        waited = (self.graph.now_ms - (since_ms or self.graph.now_ms)) / 1000
        return time_left(outlook.waits, waited).take(_order(run, WAIT))

    def _wait_for_failed_branch(self, run: Run, outlook: Outlook, work: Samples) -> Samples:
        if run.score is None or run.score.step_failed_ms is None:
            return draws.ZEROS
        waits = time_left(outlook.waits, (self.graph.now_ms - run.score.step_failed_ms) / 1000)
        waits = sometimes(waits, outlook.share_of_errors_waiting)[_order(run, WAIT)]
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
