"""Learns which steps of a process wait for which, from when they started and ended in its latest runs.

A step's parents have always ended before it starts, and it starts soon after the last of them. Ending earlier is not
enough: so do its grandparents, and any short step beside them.
"""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from dbml.forecast.draws import Flags, Floats, row_medians

# One run in this many may break the order, as when someone starts a step by hand.
RUNS_PER_EXCEPTION = 20
LEAST_RUNS, LEAST_TIMES_LAST = 5, 2
# A step follows its parents promptly if it waits for a tenth of the time that they took, or for a scheduler's delay:
# a small share of the run, within these limits.
PROMPT_SHARE, SCHEDULER_SHARE, SCHEDULER_SECONDS = 0.1, 0.03, (5, 60)


class StepLink(NamedTuple):
    """Steps are numbered as the rows that they were learned from. Only a link that is sure is reported."""

    step: int
    parent: int
    # The runs in which the step started after the parent had ended, and those in which that was the last to end.
    support: int = 0
    last_count: int = 0
    is_sure: bool = False


def learn_links(starts: Floats, ends: Floats, is_retried: Flags) -> list[StepLink]:
    """Each matrix has a row per step and a column per run. Times count from the run's start; NaN is a step left out."""
    is_present = ~np.isnan(starts)
    # Where times tie, as for steps of no length, these orders decide.
    start_ranks = np.lexsort((ends, starts), axis=0).argsort(axis=0).astype(np.int16)
    end_ranks = np.lexsort((start_ranks, ends), axis=0).argsort(axis=0).astype(np.int16)

    def follows(run: int) -> Flags:
        after: Flags = (starts[:, run, None] >= ends[:, run]) & (start_ranks[:, run, None] > start_ranks[:, run])
        return after

    runs = range(starts.shape[1])
    support, broken, tied = np.zeros((3, len(starts), len(starts)), np.int16)
    for run in runs:
        is_after = follows(run)
        support += is_after
        tied += starts[:, run, None] == starts[:, run]
        # A step that was run again later says nothing against the order.
        broken += ~is_after & is_present[:, run, None] & (is_present[:, run] & ~is_retried[:, run])
    precedes = (support > 0) & (broken <= (support + broken) // RUNS_PER_EXCEPTION)

    last_counts, ready, steps = np.zeros_like(support), np.full_like(starts, np.nan), np.arange(len(starts))
    for run in runs:
        ranks = (precedes & follows(run)) * (end_ranks[:, run] + 1)
        last = ranks.argmax(axis=1)
        has_parent = ranks[steps, last] > 0
        last_counts[steps, last] += has_parent
        ready[has_parent, run] = ends[last[has_parent], run]

    is_led, is_timed = _how_steps_start(starts, ready, float(np.median(np.nanmax(ends, axis=0, initial=0))))
    together = is_present.astype(np.float32) @ is_present.T.astype(np.float32)
    is_shown = (support >= LEAST_RUNS) & (2 * (support - tied) > together)
    is_sure = is_shown & (last_counts >= LEAST_TIMES_LAST + 4 * broken) & is_led[:, None]
    is_link = (last_counts > 0) & ~is_timed[:, None]
    _tie_loose_ends(is_link, precedes & ~is_timed[:, None], row_medians(starts))
    return [
        StepLink(step, parent, int(support[step, parent]), int(last_counts[step, parent]), bool(is_sure[step, parent]))
        for step, parent in np.argwhere(is_link).tolist()
    ]


def _how_steps_start(starts: Floats, ready: Floats, run_seconds: float) -> tuple[Flags, Flags]:
    """Which steps plainly start when their parents are done, and which at a time of their own."""
    starts = np.where(np.isnan(ready), np.nan, starts)
    lags = starts - ready
    lag, start_spread = row_medians(lags), _spread(starts)
    is_prompt = lag <= np.maximum(
        PROMPT_SHARE * row_medians(ready), np.clip(SCHEDULER_SHARE * run_seconds, *SCHEDULER_SECONDS)
    )
    is_timed = (start_spread < 0.5 * _spread(ready)) & (lag > 0)
    return (is_prompt | (_spread(lags) < 0.7 * start_spread)) & ~is_timed, is_timed


def _tie_loose_ends(is_link: Flags, precedes: Flags, usual_starts: Floats) -> None:
    """A short branch is never the last to end, yet may hold up the run. It is tied to the first step after it."""
    loose = np.flatnonzero(~is_link.any(axis=0) & precedes.any(axis=0))
    is_link[np.where(precedes[:, loose], usual_starts[:, None], np.inf).argmin(axis=0), loose] = True


def in_order(step_count: int, links: list[StepLink]) -> tuple[list[int], list[StepLink]]:
    """The steps, parents first, and the links. Steps that seldom meet can form a cycle, which loses its weakest."""
    kept = {(link.step, link.parent): link for link in links}
    while True:
        parents: dict[int, list[int]] = {step: [] for step in range(step_count)}
        for step, parent in kept:
            parents[step].append(parent)
        try:
            return list(TopologicalSorter(parents).static_order()), list(kept.values())
        except CycleError as error:
            cycle = error.args[1]
            del kept[min(zip(cycle[1:], cycle, strict=False), key=lambda pair: kept[pair].last_count)]


def without_shortcuts(order: list[int], links: list[StepLink]) -> list[StepLink]:
    """Drop each link to a step that another parent waits for anyway."""
    by_step = defaultdict(list)
    for link in links:
        by_step[link.step].append(link)
    ancestors: dict[int, int] = {}
    kept = []
    for step in order:
        # Sets of steps are the bits of a number.
        indirect = direct = 0
        for link in by_step[step]:
            indirect |= ancestors[link.parent]
            direct |= 1 << link.parent
        ancestors[step] = indirect | direct
        kept += [link for link in by_step[step] if not indirect >> link.parent & 1]
    return kept


def _spread(values: Floats) -> Floats:
    return row_medians(np.abs(values - row_medians(values)[:, None]))
