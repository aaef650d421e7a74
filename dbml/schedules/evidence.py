"""Tells a process's parents from its neighbours, by when its runs start and theirs end.

A parent has ended before nearly every start, and some starts follow its end more closely than chance explains. Chance
is measured by moving each start to the same time on the nights around it, so a neighbour by the clock earns nothing.
Each parent must earn its place on starts that no other explains, which rules out grandparents and bystanders.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dbml.times import DAY_MS, HOUR_MS, MINUTE_MS

type Times = NDArray[np.int64]
type Gaps = NDArray[np.float64]
type Flags = NDArray[np.bool_]

FEWEST_RUNS, FEWEST_FOLLOWED = 6, 3
# A parent may start its child in its last step, and log its own end a moment later.
OVERLAP_MS = 5000
# How soon after its last parent a run may be taken to start. One of these is chosen for each process.
LAG_LIMITS_MS = 1000 * np.array([8, 15, 35, 70, 130, 200, 320, 630, 930, 1200])
LONGEST_LAG_MS = int(LAG_LIMITS_MS[-1])
NEIGHBOUR_COUNT = 24
# A start at the same time as this share of its neighbours says nothing of any parent.
PUNCTUAL_SHARE = 0.35
# Runs that someone started by hand do not wait.
MOST_OVERTAKING_SHARE = 0.05
# Log likelihood ratios. Each rival raises the bar, as does a parent that runs too often for overtaking to show.
LEAST_EVIDENCE, FREQUENT_EVIDENCE = 9.0, 5.0
FOLLOWING_SHARES = np.array([0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.95])
# Another moment explains the starts better if the gaps from it vary by under this share.
TIGHTER_SHARE = 0.6
# A process that skips more of its parent's runs has a rhythm of its own.
LEAST_STEADY_SHARE = 0.9
LONGEST_POLL_MS = 5 * MINUTE_MS


class Endings(NamedTuple):
    """A process's finished runs, in the order of their ends."""

    started_ms: Times
    ended_ms: Times


class Finding(NamedTuple):
    parent_key: int
    # The runs that started after it had ended, and the share of those that it set off.
    support: int
    last_share: float
    # The share of the parent's runs after which the process ran.
    follow_share: float


@dataclass(frozen=True)
class _Candidate:
    key: int
    # From its latest end to each start, and to each moved start.
    gaps: Gaps
    moved_gaps: Gaps
    gaps_from_start: Gaps
    support: int
    is_frequent: bool


class Starts:
    """A process's latest starts, and where each would have been on the nights around it."""

    def __init__(self, started_ms: Times) -> None:
        self.ms = started_ms
        count, intervals = len(started_ms), np.diff(started_ms)
        self.interval_ms = max(float(np.median(intervals)), 1)
        width = min(NEIGHBOUR_COUNT + 1, count)
        first = np.clip(np.arange(count) - width // 2, 0, count - width)
        apart = started_ms[first[:, None] + np.arange(width)] - started_ms[:, None]
        period_ms = self._period(intervals)
        shifts = np.rint(apart / period_ms).astype(np.int64) * period_ms
        self.moved_ms, self.is_moved = started_ms[:, None] + shifts, shifts != 0
        self.lateness_ms = np.median(shifts - apart, axis=1)
        self._offsets = np.abs(apart - shifts)
        self._moved_counts = self.is_moved.sum(axis=1)

    def _period(self, intervals: Times) -> int:
        regular_ms = max(round(self.interval_ms / MINUTE_MS), 1) * MINUTE_MS
        if self.interval_ms < 10 * MINUTE_MS or np.mean(np.abs(intervals - regular_ms) < MINUTE_MS / 2) > 0.8:
            return regular_ms
        return DAY_MS if self.interval_ms > 3 * HOUR_MS else HOUR_MS

    def unusual(self, limit_ms: float) -> Flags:
        alike = ((self._offsets <= limit_ms / 2) & self.is_moved).sum(axis=1)
        return np.asarray(alike < PUNCTUAL_SHARE * self._moved_counts)

    def evidence(self, gaps: Gaps, moved_gaps: Gaps, limit_ms: int, counted: Flags) -> float:
        """For "some share of these starts follow within the limit", against "they do so by chance"."""
        follows = counted & (gaps <= limit_ms)
        if follows.sum() < FEWEST_FOLLOWED:
            return 0
        by_chance = ((moved_gaps[follows] <= limit_ms) & self.is_moved[follows]).sum(axis=1)
        chances = (by_chance + 0.5) / (self._moved_counts[follows] + 0.5)
        shares = FOLLOWING_SHARES[:, None]
        gains = np.log(shares / chances + 1 - shares).sum(axis=1)
        return max(float((gains + (counted & ~follows).sum() * np.log(1 - FOLLOWING_SHARES)).max()), 0)


def find_parents(starts: Starts, others: Mapping[int, Endings], rival_count: int) -> list[Finding]:
    """`others` are the likeliest of the `rival_count` processes that have ended near these starts."""
    candidates = [found for key, endings in others.items() if (found := _candidate(starts, key, endings))]
    candidates = [one for one in candidates if not _shares_a_cause(one, candidates)]
    if not candidates:
        return []
    limit_ms = _best_limit(starts, candidates)[1]
    least = LEAST_EVIDENCE + math.log(max(rival_count, 1))
    unusual = starts.unusual(limit_ms)
    while candidates:
        gaps = np.array([one.gaps for one in candidates])
        follows = gaps <= limit_ms
        last_counts = (follows & (gaps == gaps.min(axis=0))).sum(axis=1)
        margins = np.array(
            [
                starts.evidence(one.gaps, one.moved_gaps, limit_ms, unusual & (follows.sum(axis=0) == own))
                - (least + FREQUENT_EVIDENCE * one.is_frequent)
                for one, own in zip(candidates, follows, strict=True)
            ]
        )
        if margins.min() >= 0:
            return [
                Finding(
                    one.key, one.support, min(int(count) / one.support, 1), follow_share(starts.ms, others[one.key])
                )
                for one, count in zip(candidates, last_counts, strict=True)
            ]
        # Of two that explain the same starts, the one that ends later stays.
        candidates.pop(int(np.argmin(np.where(margins < 0, margins + last_counts / 2, np.inf))))
    return []


def follows_parents(started_ms: Times, parents: Sequence[Endings]) -> bool:
    """Whether it runs whenever its parents have, and no clock holds it back on the nights when they are early."""
    if max(follow_share(started_ms, parent) for parent in parents) < LEAST_STEADY_SHARE:
        return False
    starts, gaps = Starts(started_ms), np.min([gaps_after(parent, started_ms) for parent in parents], axis=0)
    is_punctual = starts.unusual(MINUTE_MS).mean() < 0.5
    if np.median(gaps) > (LONGEST_POLL_MS + OVERLAP_MS if is_punctual else LONGEST_LAG_MS):
        return False
    in_order, count = gaps[np.argsort(starts.lateness_ms, kind="stable")], max(len(gaps) // 5, 2)
    return bool(np.median(in_order[:count]) <= 1.5 * np.median(in_order[-count:]) + 2 * MINUTE_MS)


def follow_share(started_ms: Times, parent: Endings) -> float:
    """The share of the parent's runs, in the time of these starts, that one of them came after."""
    followed = np.unique(np.searchsorted(_released(parent), started_ms, side="right"))
    followed = followed[followed > 0]
    return len(followed) / int(followed[-1] - followed[0] + 1) if len(followed) else 0


def gaps_after(parent: Endings, moments_ms: Times) -> Gaps:
    """How long before each moment the parent had last ended."""
    released = np.concatenate([[-np.inf], _released(parent)])
    return np.asarray(moments_ms - released[np.searchsorted(released, moments_ms, side="right") - 1])


def _released(parent: Endings) -> Times:
    earliest_ms = np.minimum(parent.ended_ms, parent.started_ms + OVERLAP_MS)
    return np.maximum.accumulate(np.maximum(parent.ended_ms - OVERLAP_MS, earliest_ms))


def _candidate(starts: Starts, key: int, endings: Endings) -> _Candidate | None:
    if len(endings.ended_ms) < FEWEST_FOLLOWED:
        return None
    gaps = gaps_after(endings, starts.ms)
    following = np.searchsorted(_released(endings), starts.ms, side="right")
    until_next = np.append(endings.ended_ms, np.inf)[following] - starts.ms
    is_frequent = bool(np.median(np.diff(endings.ended_ms)) < 0.6 * starts.interval_ms)
    overtakes = (until_next < np.minimum(gaps, starts.interval_ms / 2)) & (not is_frequent)
    support = int(((gaps < starts.interval_ms) & ~overtakes).sum())
    if support < FEWEST_FOLLOWED or overtakes.sum() > MOST_OVERTAKING_SHARE * support:
        return None
    from_start = (starts.ms - endings.started_ms[following - 1]).astype(float)
    candidate = _Candidate(key, gaps, gaps_after(endings, starts.moved_ms), from_start, support, is_frequent)
    return None if is_frequent and _best_limit(starts, [candidate])[0] < FREQUENT_EVIDENCE else candidate


def _shares_a_cause(candidate: _Candidate, candidates: list[_Candidate]) -> bool:
    """Whether the starts keep time with its start, or with an earlier end, rather than with its own end."""
    near = candidate.gaps <= LONGEST_LAG_MS
    if near.sum() < FEWEST_FOLLOWED:
        return True
    gaps = candidate.gaps[near]
    earlier = [other.gaps[near] for other in candidates if (other.gaps[near] <= 2 * LONGEST_LAG_MS).all()]
    return any(theirs.std() < TIGHTER_SHARE * gaps.std() for theirs in (candidate.gaps_from_start[near], *earlier))


def _best_limit(starts: Starts, candidates: list[_Candidate]) -> tuple[float, int]:
    """The evidence that the starts follow the last of these, and the limit on the lag that gives the most."""
    gaps = np.min([one.gaps for one in candidates], axis=0)
    moved_gaps = np.min([one.moved_gaps for one in candidates], axis=0)
    return max(
        ((starts.evidence(gaps, moved_gaps, ms, starts.unusual(ms)), ms) for ms in LAG_LIMITS_MS.tolist()),
        key=lambda pair: pair[0],
    )
