"""Reads what it takes to learn some processes' parents. The work for one process does not grow with their number."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dbml.database.session import Session
from dbml.schedules.evidence import (
    FEWEST_FOLLOWED,
    FEWEST_RUNS,
    LAG_LIMITS_MS,
    LONGEST_LAG_MS,
    OVERLAP_MS,
    Endings,
    Finding,
    Starts,
    Times,
    find_parents,
)
from dbml.times import DAY_MS, HOUR_MS

LEARNING_RUNS = 90
# The ends that are looked at on each side of a start, and the processes that are then weighed.
NEAREST_ENDS, MOST_CANDIDATES = 192, 24
MOST_PARENT_RUNS = 20_000


class _Ends(NamedTuple):
    """Of all processes, in time order."""

    ended_ms: Times
    process_keys: Times


def learn_parents(session: Session, moments: Mapping[int, int]) -> dict[int, list[Finding]]:
    """Each of these processes' parents, from what the log held at its moment."""
    children = {}
    for key, moment_ms in moments.items():
        started_ms = read_starts(session, key, moment_ms, LEARNING_RUNS)
        if len(started_ms) >= FEWEST_RUNS and (starts := Starts(started_ms)).unusual(int(LAG_LIMITS_MS[0])).any():
            children[key] = starts
    ends = _ends_near(session, [starts.ms for starts in children.values()])
    rivals = {key: _likeliest(key, starts, ends, moments[key]) for key, starts in children.items()}
    since: dict[int, int] = {}
    for key, (candidates, _) in rivals.items():
        for candidate in candidates:
            since[candidate] = min(since.get(candidate, moments[key]), _first_needed(children[key]))
    endings = {key: read_endings(session, key, since_ms, max(moments.values())) for key, since_ms in since.items()}
    findings: dict[int, list[Finding]] = {key: [] for key in moments}
    for key, (candidates, rival_count) in rivals.items():
        known = {other: _between(endings[other], _first_needed(children[key]), moments[key]) for other in candidates}
        findings[key] = find_parents(children[key], known, rival_count)
    return findings


def read_starts(session: Session, process_key: int, now_ms: int, count: int) -> Times:
    starts = session.result("schedules/learning#starts", process_key=process_key, now_ms=now_ms, run_count=count)
    return np.sort(np.array(starts.scalars().all(), np.int64))


def read_endings(session: Session, process_key: int, since_ms: int, now_ms: int) -> Endings:
    binds = {"process_key": process_key, "since_ms": since_ms, "now_ms": now_ms, "run_count": MOST_PARENT_RUNS}
    started_ms, ended_ms = _pairs(session, "schedules/learning#endings", binds)
    order = np.argsort(ended_ms, kind="stable")
    return Endings(started_ms[order], ended_ms[order])


def _pairs(session: Session, name: str, binds: Mapping[str, int]) -> Times:
    return np.array([value for row in session.rows(name, **binds) for value in row], np.int64).reshape(-1, 2).T


def _first_needed(starts: Starts) -> int:
    return int(starts.moved_ms.min()) - DAY_MS


def _between(endings: Endings, since_ms: int, now_ms: int) -> Endings:
    is_known = (endings.started_ms >= since_ms) & (endings.ended_ms <= now_ms)
    return Endings(endings.started_ms[is_known], endings.ended_ms[is_known])


def _ends_near(session: Session, all_starts: list[Times]) -> _Ends:
    """Starts that lie close together share a query."""
    moments = np.unique(np.concatenate([np.empty(0, np.int64), *all_starts]))
    spans = [
        {"from_ms": int(span[0]) - LONGEST_LAG_MS, "to_ms": int(span[-1]) + LONGEST_LAG_MS + OVERLAP_MS}
        for span in np.split(moments, np.flatnonzero(np.diff(moments) > 2 * HOUR_MS) + 1)
        if len(span)
    ]
    pieces = [_pairs(session, "schedules/learning#ends", span) for span in spans]
    return _Ends(*np.concatenate([np.empty((2, 0), np.int64), *pieces], axis=1))


def _likeliest(key: int, starts: Starts, ends: _Ends, now_ms: int) -> tuple[list[int], int]:
    """The processes that end just before its unusual starts and not just after, and how many end near them at all."""
    moments = starts.ms[starts.unusual(int(LAG_LIMITS_MS[0]))] + OVERLAP_MS
    places = np.searchsorted(ends.ended_ms, moments, side="right")[:, None] + np.arange(-NEAREST_ENDS, NEAREST_ENDS)
    rows, columns = np.nonzero((places >= 0) & (places < np.searchsorted(ends.ended_ms, now_ms, side="right")))
    gaps, others = moments[rows] - ends.ended_ms[places[rows, columns]], ends.process_keys[places[rows, columns]]
    is_near = (np.abs(gaps) <= LONGEST_LAG_MS) & (others != key)
    gaps, (keys, numbers) = gaps[is_near], np.unique(others[is_near], return_inverse=True)
    closeness = np.log((LONGEST_LAG_MS + OVERLAP_MS) / (np.abs(gaps) + OVERLAP_MS))
    scores = np.bincount(numbers, np.where(gaps >= 0, closeness, -2 * closeness), len(keys))
    is_possible = np.bincount(numbers, gaps >= 0, len(keys)) >= FEWEST_FOLLOWED
    best = np.argsort(-scores[is_possible], kind="stable")[:MOST_CANDIDATES]
    return keys[is_possible][best].tolist(), int(is_possible.sum())
