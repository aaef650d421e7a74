"""The true distribution of a chain's runs. Arrays have a row per run, and a column per step where they need one."""

from dataclasses import dataclass

import numpy as np

from dbml.simulation.estate import DAY, Chain, Flags, Floats, Integers, weekdays

DRIFT_PERIOD_DAYS = 240
MONTH_END_DAYS = 2
LAG_SPREAD = 0.6
ROW_SPREAD = 0.05
WAIT_SECONDS, WAIT_SPREAD, LONGEST_WAIT_SECONDS = 1800, 0.9, DAY // 2
FATAL_SHARE = 0.08  # of errors
NO_STEP = -1


@dataclass
class Draws:
    """Everything that chance decides. A run has at most one error."""

    lag_seconds: Integers
    median_seconds: Floats  # of each step, given the run's volume and pace
    work_seconds: Integers  # of the attempt that succeeds; 0 for a skipped step
    row_counts: Integers
    error_step: Integers
    lost_share: Floats  # how far the failed attempt got
    wait_seconds: Integers  # from the error to the restart
    is_fatal: Flags


@dataclass(frozen=True)
class Layout:
    """When things happen, in seconds from the run's start."""

    step_starts: Integers
    step_ends: Integers
    error_seconds: Integers  # 0 without an error
    gross_seconds: Integers
    restart_seconds: Integers


def whole_seconds(seconds: Floats) -> Integers:
    return np.maximum(1, np.rint(seconds)).astype(np.int64)


def draw_runs(rng: np.random.Generator, chain: Chain, scheduled: Integers, factor: Floats) -> Draws:
    """Draw one run for each scheduled time (epoch seconds), with its durations multiplied by `factor`."""
    count, shape = len(scheduled), (len(scheduled), len(chain.activities))
    days = scheduled // DAY
    months, months_soon = (np.array([days, days + MONTH_END_DAYS]).astype("datetime64[D]")).astype("datetime64[M]")
    volume = chain.weekday_volume[weekdays(days)] * np.where(months == months_soon, 1, chain.month_end_volume)
    volume = (volume * rng.lognormal(0, chain.volume_spread, count))[:, None]
    drift = np.exp(chain.drift * np.sin(chain.drift_phase + 2 * np.pi * days / DRIFT_PERIOD_DAYS))
    pace = (factor * drift * rng.lognormal(0, chain.pace_spread, count))[:, None]
    median_seconds = chain.step_seconds * pace * volume**chain.volume_exponent
    has_error = rng.random(count) < chain.error_rate
    return Draws(
        lag_seconds=whole_seconds(chain.lag_seconds * rng.lognormal(0, LAG_SPREAD, count)),
        median_seconds=median_seconds,
        work_seconds=whole_seconds(median_seconds * np.exp(chain.step_spread * rng.standard_normal(shape))),
        row_counts=np.rint(chain.step_rows * volume * rng.lognormal(0, ROW_SPREAD, shape)).astype(np.int64),
        error_step=np.where(has_error, rng.integers(shape[1], size=count), NO_STEP),
        lost_share=rng.random(count),
        wait_seconds=whole_seconds(
            np.minimum(WAIT_SECONDS * rng.lognormal(0, WAIT_SPREAD, count), LONGEST_WAIT_SECONDS)
        ),
        is_fatal=has_error & (rng.random(count) < FATAL_SHARE),
    )


def lay_out(chain: Chain, draws: Draws) -> Layout:
    count, step_count = draws.work_seconds.shape
    runs = np.arange(count)
    has_error = draws.error_step != NO_STEP
    is_failing = draws.error_step[:, None] == np.arange(step_count)
    lost_seconds = whole_seconds(draws.lost_share * draws.work_seconds[runs, draws.error_step])
    spans = draws.work_seconds + is_failing * (lost_seconds + draws.wait_seconds)[:, None]

    ends = np.empty_like(spans)
    clock = np.zeros(count, np.int64)
    others_end = np.zeros(count, np.int64)  # until then, the failed branch's siblings keep the run active
    for stage in chain.stages:
        shape = (count, stage.branch_count, stage.branch_length)
        stage_ends = clock[:, None, None] + spans[:, stage.steps].reshape(shape).cumsum(axis=2)
        ends[:, stage.steps] = stage_ends.reshape(count, shape[1] * shape[2])
        failed_branches = is_failing[:, stage.steps].reshape(shape).any(axis=2)
        others_end += failed_branches.any(axis=1) * np.where(failed_branches, 0, stage_ends[:, :, -1]).max(axis=1)
        clock = stage_ends[:, :, -1].max(axis=1)

    starts = ends - spans
    errors = has_error * (starts[runs, draws.error_step] + lost_seconds)
    idle = np.maximum(0, errors + draws.wait_seconds - np.maximum(errors, others_end))
    return Layout(starts, ends, errors, np.where(draws.is_fatal, errors, clock), idle * (has_error & ~draws.is_fatal))


@dataclass(frozen=True)
class Runs:
    """Some runs of one chain, placed in time. Times are epoch seconds; a run that never starts has infinity."""

    chain: Chain
    scheduled: Integers
    ready: Floats  # when the earliest start has passed and every parent has succeeded
    draws: Draws
    layout: Layout

    @property
    def started(self) -> Floats:
        return self.ready + self.draws.lag_seconds

    @property
    def ended(self) -> Floats:
        return self.started + self.layout.gross_seconds

    @property
    def succeeded(self) -> Floats:
        return np.where(self.draws.is_fatal, np.inf, self.ended)

    @property
    def case_ids(self) -> list[str]:
        return [f"{moment:%Y%m%d-%H%M}" for moment in self.scheduled.astype("datetime64[s]").tolist()]
