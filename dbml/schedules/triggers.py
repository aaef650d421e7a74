"""Lays out the runs of processes that have no calendar, if they have a parent, a dependant or a deadline.

A process that follows its parents has a run for each run of one of them, its lead, and that run has the lead's time.
Any other has a run for each of its cases.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dbml.database.session import Session
from dbml.schedules.evidence import OVERLAP_MS
from dbml.schedules.inference import FEWEST_STARTS, LAPSED_AFTER_RUNS
from dbml.schedules.learning import read_starts
from dbml.schedules.links import LEARNED, Link, parents_by_process, read_watched, stored_links
from dbml.schedules.planning import LONGEST_WAIT_MS
from dbml.times import DAY_MS, HOUR_MS

# What a run stems from: a calendar upstream, and so it is known ahead; a case upstream; or its own case.
PLANNED, OBSERVED, OWN = "planned", "observed", "own"
LEAST_FOLLOW_SHARE = 0.8
# A parent whose runs lie closer together than this share of the process's own does not set them off one by one.
LEAST_INTERVAL_SHARE = 0.6
COMPARED_RUNS = 20
# A case that starts within this time of a run that failed is another try at it.
RETRY_MS = 12 * HOUR_MS


class TriggeredRun(NamedTuple):
    scheduled_ms: int
    trigger_kind: str
    # When its lead's run finished, if it has.
    ready_ms: int | None = None


class TriggeredCase(NamedTuple):
    case_key: int
    started_ms: int
    has_failed: int
    # What is stored for it now.
    matched_start_ms: int | None = None
    scheduled_ms: int | None = None


def lay_out_triggered(session: Session, changes: dict[int, int], now_ms: int) -> None:
    """`changes` says from when on each process's runs or cases have changed. This adds those that it changes."""
    processes = {row.process_key: row for row in session.rows("schedules/triggers#processes")}
    if not processes:
        return
    all_links = stored_links(session)
    watched = read_watched(session, parents_by_process(all_links))
    links: dict[int, list[Link]] = {key: [] for key in processes}
    for link in all_links:
        if link.process_key in processes and link.parent_key != link.process_key:
            links[link.process_key].append(link)
    parents = parents_by_process(link for own in links.values() for link in own)
    for key in TopologicalSorter({key: parents.get(key, ()) for key in processes}).static_order():
        moments = [changes[other] for other in (key, *parents.get(key, ())) if other in changes]
        if key not in processes or not moments:
            continue
        process = processes[key]
        if not process.is_needed:
            session.run("schedules/triggers#clear", process_key=key)
            continue
        lead = None if process.is_manual else _choose_lead(session, key, links[key], now_ms)
        may_lapse = lead is not None and lead.origin == LEARNED and key not in watched
        since_ms = session.value("schedules/triggers#since", process_key=key, from_ms=min(moments))
        if _lay_out(session, key, lead, since_ms, now_ms, may_lapse=may_lapse) or key in changes:
            changes[key] = since_ms


def match_triggered(
    led: Sequence[TriggeredRun], cases: Sequence[TriggeredCase]
) -> Iterator[tuple[TriggeredCase, TriggeredRun | None]]:
    """A case takes the latest run that was ready for it; or retries one that failed; or else did not wait.

    Both lists are in time order. A case that finds no run makes one of its own, unless it repeats a recent one.
    """
    times = [run.scheduled_ms for run in led]
    taken, last, last_case = -1, None, None
    for case in cases:
        due = bisect_right(times, case.started_ms) - 1
        ready = (i for i in range(due, taken, -1) if (led[i].ready_ms or math.inf) <= case.started_ms + OVERLAP_MS)
        index = next(ready, None)
        is_recent = last_case is not None and case.started_ms - last_case.started_ms < RETRY_MS
        if index is None and is_recent and last_case and last_case.has_failed:
            pass
        elif due > taken:
            taken = due if index is None else index
            last = led[taken]
        elif is_recent and due >= 0:
            yield case, None
            continue
        else:
            last = TriggeredRun(max(case.started_ms, last.scheduled_ms + 1 if last else case.started_ms), OWN)
        last_case = case
        yield case, last


def _choose_lead(session: Session, key: int, links: Sequence[Link], now_ms: int) -> Link | None:
    """Of the parents that run about as often as it does, one that is known ahead, and due the latest before it."""
    links = [link for link in links if link.follow_share is None or link.follow_share >= LEAST_FOLLOW_SHARE]
    starts = read_starts(session, key, now_ms, COMPARED_RUNS) if links else np.empty(0)
    ranks = {}
    for link in links:
        binds = {"process_key": link.parent_key, "run_count": COMPARED_RUNS, "now_ms": now_ms + DAY_MS}
        runs = session.rows("schedules/triggers#latest_runs", **binds)[::-1]
        if not runs:
            continue
        times = np.array([run.scheduled_ms for run in runs])
        interval_ms = float(np.median(np.diff(times))) if len(times) > 1 else DAY_MS
        ratio = interval_ms / DAY_MS
        if len(starts) >= FEWEST_STARTS:
            ratio = interval_ms / max(float(np.median(np.diff(starts))), 1)
            if ratio < LEAST_INTERVAL_SHARE:
                continue
        later = starts[starts >= times[0]]
        waits = later - times[np.searchsorted(times, later, side="right") - 1]
        wait_ms = float(np.median(waits)) if len(waits) else -(times[-1] % DAY_MS)
        ranks[link] = abs(round(math.log(ratio, 3))), runs[-1].trigger_kind != PLANNED, wait_ms
    return min(ranks, key=ranks.__getitem__, default=None)


def _lay_out(session: Session, key: int, lead: Link | None, since_ms: int, now_ms: int, *, may_lapse: bool) -> bool:
    """Store what differs, and return whether any run does."""
    binds = {"process_key": key, "since_ms": since_ms}
    session.run("schedules/matching#drop_vanished", process_key=key, from_ms=since_ms)
    cases = list(map(TriggeredCase._make, session.rows("schedules/triggers#cases", **binds)))
    led = []
    if lead:
        # A process is not blamed for runs from before its first case.
        first_ms = session.value("schedules/runs#first_start", process_key=key) or now_ms
        lead_binds = {"process_key": lead.parent_key, "since_ms": since_ms, "first_ms": first_ms}
        led = list(map(TriggeredRun._make, session.rows("schedules/triggers#led_runs", **lead_binds)))
    matches = dict(match_triggered(led, cases))
    if may_lapse and cases:
        # A process that has stopped following its parent is no longer expected to.
        first_unfollowed = bisect_left([run.scheduled_ms for run in led], cases[-1].started_ms)
        if sum((run.ready_ms or now_ms) < now_ms for run in led[first_unfollowed:]) > LAPSED_AFTER_RUNS:
            led = led[:first_unfollowed]
    _store_matches(session, key, matches)
    kinds = {run.scheduled_ms: run.trigger_kind for run in (*filter(None, matches.values()), *led)}
    return _store_runs(session, key, since_ms, kinds)


def _store_matches(session: Session, key: int, matches: dict[TriggeredCase, TriggeredRun | None]) -> None:
    rows, outdated = [], []
    for case, run in matches.items():
        match = {"started_ms": case.started_ms, "scheduled_ms": run and run.scheduled_ms}
        if (case.matched_start_ms, case.scheduled_ms) != tuple(match.values()):
            rows.append({"case_key": case.case_key, "process_key": key, **match})
            outdated += [{"case_key": case.case_key}] * (case.matched_start_ms is not None)
    session.run_each("schedules/matching#drop_run", outdated)
    session.insert("dbml_case_runs", pa.Table.from_pylist(rows))


def _store_runs(session: Session, key: int, since_ms: int, kinds: dict[int, str]) -> bool:
    """A run that stays keeps its row, and so its deadline."""
    stored = session.rows("schedules/triggers#runs", process_key=key, since_ms=since_ms)
    old = {run.scheduled_ms: (run.until_ms, run.trigger_kind) for run in stored}
    new = {
        start: (min(following, start + LONGEST_WAIT_MS), kinds[start])
        for start, following in pairwise([*sorted(kinds), 2**62])
    }
    rows = [
        {"process_key": key, "scheduled_ms": start, "until_ms": until_ms, "trigger_kind": kind}
        for start, (until_ms, kind) in sorted(new.items() - old.items())
    ]
    gone = [{"process_key": key, "scheduled_ms": start} for start in old.keys() - new.keys()]
    added = [row | {"is_inferred": 0} for row in rows if row["scheduled_ms"] not in old]
    session.run_each("schedules/triggers#drop_run", gone)
    session.run_each("schedules/triggers#change_run", [row for row in rows if row["scheduled_ms"] in old])
    session.insert("dbml_scheduled_runs", pa.Table.from_pylist(added))
    return old != new
