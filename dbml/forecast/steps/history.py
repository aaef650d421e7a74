"""A process's latest finished runs, step by step, in the form that sampling needs."""

import io
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dbml.database.session import Session
from dbml.forecast.draws import Flags, Floats, Samples
from dbml.forecast.steps.links import StepLink, in_order, learn_links, without_shortcuts

RUN_COUNT = 50
# Of a process with more, the steps that ran most often are kept.
MOST_STEPS = 2000
# A step's level at a run is its median over this many runs on each side.
LEVEL_REACH = 4
# A step counts as added, or as retired, once its absence before or since would otherwise be this unlikely.
UNLIKELY = 0.01
LEAST_DAYS_FOR_WEEKDAYS = 14


class StepDependency(NamedTuple):
    activity_key: int
    parent_key: int
    support: int
    last_share: float


@dataclass(frozen=True)
class StepHistory:
    """Matrices have a row per step, parents first, and a column per run, the latest first. Times are net seconds."""

    activity_keys: NDArray[np.int64]
    # Pairs of rows: a step, and one that it waits for.
    links: NDArray[np.int64]
    # From the end of a step's last parent, or else from the run's start, to its own start.
    lags: Samples
    durations: Samples
    # The same durations, with each step moved from its level at the time to its level now.
    current_durations: Samples
    is_present: Flags
    # For a step that runs on certain weekdays only, 1 or 0 in a column per weekday from Monday. Otherwise -1.
    by_weekday: NDArray[np.int8]
    # From the end of the last step to the end of the run.
    tails: Samples
    usual_run_seconds: float
    # How often a step that failed was tried again.
    retry_share: float
    has_logged_starts: bool

    @cached_property
    def rows(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.activity_keys.tolist())}

    @cached_property
    def parents(self) -> list[list[int]]:
        parents: list[list[int]] = [[] for _ in self.activity_keys]
        for step, parent in self.links.tolist():
            parents[step].append(parent)
        return parents

    def with_steps(self, activity_keys: list[int]) -> Self:
        """With steps that no finished run had. Each waits for nothing, and may take as long as any other step."""
        if not activity_keys:
            return self
        shape = len(activity_keys), len(self.tails)
        shares = np.random.default_rng(0).permutation((np.arange(shape[1]) + 0.5) / shape[1])
        durations = np.broadcast_to(np.quantile(self.current_durations, shares).astype(np.float32), shape)
        return replace(
            self,
            activity_keys=np.append(self.activity_keys, activity_keys),
            lags=np.vstack([self.lags, np.zeros(shape, np.float32)]),
            durations=np.vstack([self.durations, durations]),
            current_durations=np.vstack([self.current_durations, durations]),
            is_present=np.vstack([self.is_present, np.ones(shape, bool)]),
            by_weekday=np.vstack([self.by_weekday, np.full((shape[0], 7), -1, np.int8)]),
        )

    def to_bytes(self) -> bytes:
        """As one record, since reading an array's header costs more than its values."""
        values = {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}
        layout = np.dtype([(name, value.dtype, value.shape) for name, value in values.items()])
        np.save(buffer := io.BytesIO(), np.array(tuple(values.values()), layout))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        record = np.load(io.BytesIO(content))
        return cls(*(record[field.name].copy()[()] for field in fields(cls)))


def fit_steps(session: Session, process_key: int, now_ms: int) -> tuple[StepHistory | None, list[StepDependency]]:
    """The history as of a time, if any run with steps had finished, and the dependencies that it makes sure of."""
    rows = session.numbers("forecast/steps#history", process_key=process_key, now_ms=now_ms, run_count=RUN_COUNT)
    if not len(rows):
        return None, []
    given = session.rows("forecast/steps#given_links", process_key=process_key)
    latest_case = int(rows[rows[:, 0].argmin(), 1])
    has_logged_starts = session.value("forecast/steps#has_logged_starts", case_key=latest_case) != 0
    return history_of(rows, list(map(tuple, given)), has_logged_starts)


def history_of(
    rows: Floats, given: list[tuple[Any, ...]], has_logged_starts: bool
) -> tuple[StepHistory, list[StepDependency]]:
    """`rows` are as in forecast/steps#history. `given` links, as pairs of activity keys, replace the learned ones."""
    recency, _, weekday, run_ms, activity, start_ms, end_ms, net_ms, error_count, attempt_count = rows.T
    _, firsts, run = np.unique(recency, return_index=True, return_inverse=True)
    keys, counts = np.unique(activity.astype(np.int64), return_counts=True)
    keys = np.union1d(keys[np.argsort(-counts, kind="stable")[:MOST_STEPS]], np.array(given, np.int64))
    is_kept = np.isin(activity, keys)

    def matrix(values: Floats) -> Floats:
        cells = np.full((len(keys), len(firsts)), np.nan)
        cells[keys.searchsorted(activity[is_kept]), run[is_kept]] = values[is_kept]
        return cells

    ends = matrix(end_ms / 1000)
    # Where only ends are logged, a step's start is a guess that would make any order look like a dependency.
    starts = matrix(start_ms / 1000) if has_logged_starts else ends
    links = [StepLink(*keys.searchsorted(pair).tolist()) for pair in given]
    order, links = in_order(len(keys), links or learn_links(starts, ends, matrix(attempt_count) > 1))
    pairs = np.argsort(order)[np.array([link[:2] for link in links], np.int64).reshape(-1, 2)]
    lags = _lags(starts[order], ends[order], pairs)
    durations = _filled(matrix(net_ms / 1000)[order] if has_logged_starts else lags)
    is_present = _presence_now(~np.isnan(ends))
    has_failed, run_seconds = error_count > 0, run_ms[firsts] / 1000
    history = StepHistory(
        keys[order],
        pairs,
        _filled(lags) * np.float32(has_logged_starts),
        durations,
        _at_current_level(durations),
        is_present[order],
        _by_weekday(~np.isnan(ends[order]), weekday[firsts]),
        np.maximum(run_seconds - np.nan_to_num(ends).max(axis=0), 0).astype(np.float32),
        float(np.median(run_seconds[:10])),
        ((has_failed & (attempt_count > 1)).sum() + 1) / (has_failed.sum() + 1),
        has_logged_starts,
    )
    is_current = is_present.any(axis=1)
    sure = [link for link in links if link.is_sure and is_current[link.step] and is_current[link.parent]]
    return history, [
        StepDependency(int(keys[link.step]), int(keys[link.parent]), link.support, link.last_count / link.support)
        for link in without_shortcuts(order, sure)
    ]


def _lags(starts: Floats, ends: Floats, pairs: NDArray[np.int64]) -> Floats:
    """A step that was left out passes on the time at which it could have started."""
    ready = np.zeros_like(starts)
    for step, parent in sorted(pairs.tolist()):
        np.maximum(ready[step], np.where(np.isnan(ends[parent]), ready[parent], ends[parent]), out=ready[step])
    return np.maximum(starts - ready, 0)


def _filled(values: Floats) -> Samples:
    """A run that left a step out borrows the step's value from one that had it, the latest first and in turn."""
    is_missing = np.isnan(values)
    known = np.take_along_axis(values, is_missing.argsort(axis=1, kind="stable"), axis=1)
    turns = (is_missing.cumsum(axis=1) - 1) % np.maximum((~is_missing).sum(axis=1, keepdims=True), 1)
    return np.nan_to_num(np.where(is_missing, np.take_along_axis(known, turns, axis=1), values)).astype(np.float32)


def _at_current_level(durations: Samples) -> Samples:
    padded = np.pad(durations, ((0, 0), (LEVEL_REACH, LEVEL_REACH)), mode="symmetric")
    levels = np.sort(sliding_window_view(padded, 2 * LEVEL_REACH + 1, axis=1))[..., LEVEL_REACH]
    return np.maximum(durations + levels[:, :1] - levels, 0.3 * np.minimum(durations, levels[:, :1]))


def _presence_now(is_present: Flags) -> Flags:
    """Which steps each run would have today: an added step as often as since it came, and a retired one never."""
    run_count, counts = is_present.shape[1], is_present.sum(axis=1)
    runs_since, runs_before = is_present.argmax(axis=1), is_present[:, ::-1].argmax(axis=1)
    absence = 1 - (counts + 1) / (run_count - runs_since - runs_before + 2)
    is_added = (1 - runs_before / run_count) ** counts < UNLIKELY
    columns = np.arange(run_count) % np.where(is_added, run_count - runs_before, run_count)[:, None]
    return np.asarray(np.take_along_axis(is_present, columns, axis=1) & (absence**runs_since >= UNLIKELY)[:, None])


def _by_weekday(is_present: Flags, weekdays: Floats) -> NDArray[np.int8]:
    is_day = weekdays[:, None] == np.arange(1, 8)
    runs, counts = is_day.sum(axis=0), is_present.astype(int) @ is_day
    is_bound = ((counts == 0) | (counts == runs)).all(axis=1) & is_present.any(axis=1) & ~is_present.all(axis=1)
    # A few days of a frequent process cannot tell a weekday from a change.
    has_weeks = np.count_nonzero(np.diff(weekdays)) + 1 >= LEAST_DAYS_FOR_WEEKDAYS
    return np.asarray(np.where(is_bound[:, None] & (runs > 0) & has_weeks, counts > 0, -1), np.int8)
