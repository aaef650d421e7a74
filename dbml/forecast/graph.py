"""The runs that are open or due within a day, as of a time, and which waits for which."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import Any, Literal

from sqlalchemy import CursorResult

from dbml.database.session import Session
from dbml.database.statements import render
from dbml.schedules.planning import LONGEST_WAIT_MS
from dbml.times import DAY_MS, HOUR_MS

HORIZON_MS = DAY_MS
# A run may wait for one that is due up to this much later.
LONGEST_LEAD_MS = 12 * HOUR_MS
LEAD_WITHOUT_DEADLINE_MS = 6 * HOUR_MS
SCHEDULED = attrgetter("scheduled_ms")
# The open cases' scores are those of the latest tick, or those that this session has replayed for the moment.
ScoreSource = Literal["latest", "replayed"]


@dataclass(frozen=True)
class Score:
    """An open case, as the tick scored it."""

    case_key: int
    process_key: int
    local_ms: int
    case_id: str
    state: str
    started_ms: int
    elapsed_ms: int
    remaining_ms: int | None
    low_ms: int | None
    high_ms: int | None
    reason: str
    last_moment_ms: int | None
    # When a step failed that has not been tried again.
    step_failed_ms: int | None

    @property
    def times_ms(self) -> tuple[int, int, int] | None:
        """The net work left, and its interval."""
        if self.remaining_ms is None or self.low_ms is None or self.high_ms is None:
            return None
        return self.remaining_ms, self.low_ms, self.high_ms


@dataclass(eq=False, slots=True)
class Run:
    """A scheduled run; or, with no scheduled_ms of its own, an open case that belongs to none."""

    process_key: int
    scheduled_ms: int
    until_ms: int
    local_ms: int
    deadline_ms: int | None = None
    file_arrived_ms: int | None = None
    is_inferred: int = 0
    case_key: int | None = None
    case_id: str | None = None
    started_ms: int | None = None
    # finished, failed or abandoned, and since when.
    outcome: str | None = None
    closed_ms: int | None = None
    is_scheduled: bool = True
    score: Score | None = None
    # Whether it may still run. `ready_ms` is when it was due and its finished parents had ended.
    is_live: bool = False
    ready_ms: int = 0
    parents: list[Run] = field(default_factory=list)
    # By activity key.
    step_deadlines: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    now_ms: int
    # Each run comes after those that it waits for.
    runs: list[Run]
    names: dict[int, str]
    # The file and zone of each process that waits for a file.
    files: dict[int, tuple[str, str]]


def read_graph(session: Session, now_ms: int, scores: ScoreSource) -> Graph:
    def select(block: str, **binds: int) -> CursorResult[*tuple[Any, ...]]:
        statements = render(f"forecast/graph#{block}", session.dialect, source=scores)
        return session.execute(statements, {"now_ms": now_ms, **binds})[-1]

    by_process: dict[int, list[Run]] = defaultdict(list)
    reach_ms = now_ms + HORIZON_MS + LONGEST_LEAD_MS
    for row in select("runs", reach_ms=reach_ms, longest_ms=LONGEST_WAIT_MS):
        by_process[row.process_key].append(Run(*list(row)))
    parents: dict[int, list[int]] = defaultdict(list)
    for link in session.rows("forecast/graph#links"):
        parents[link.process_key].append(link.parent_key)
    loose = _attach_scores(by_process, [Score(*row) for row in select("scores")])

    order = TopologicalSorter({key: [p for p in parents.get(key, ()) if p != key] for key in sorted(by_process)})
    live = loose
    for key in order.static_order():
        runs = by_process.get(key, [])
        _link(runs, [by_process.get(p, []) for p in parents[key] if p != key], now_ms, queues=key in parents[key])
        live += [run for run in runs if run.is_live]
    wanted: set[Run] = set()
    for run in reversed(live):
        if run in wanted or run.scheduled_ms <= now_ms + HORIZON_MS:
            wanted.update((run, *run.parents))
    processes = session.rows("forecast/graph#processes")
    files = {row.process_key: (row.waits_for_file, row.timezone) for row in processes if row.waits_for_file}
    return Graph(
        now_ms, [run for run in live if run in wanted], {row.process_key: row.process for row in processes}, files
    )


def _attach_scores(by_process: dict[int, list[Run]], scores: list[Score]) -> list[Run]:
    """Return the open cases that belong to no run, and that none waits for."""
    by_case = {run.case_key: run for runs in by_process.values() for run in runs if run.case_key}
    unscheduled = {score.process_key for score in scores if not by_process.get(score.process_key)}
    loose = []
    for score in sorted(scores, key=attrgetter("started_ms", "case_key")):
        if run := by_case.get(score.case_key):
            # A case that has been given up since was still alive at this moment.
            run.score, run.outcome = score, None if run.outcome == "abandoned" else run.outcome
            continue
        start = score.started_ms
        run = Run(score.process_key, start, start, score.local_ms, case_key=score.case_key, case_id=score.case_id)
        run.started_ms, run.score, run.is_scheduled = start, score, False
        if score.process_key in unscheduled:
            # Of a process with no schedule, others wait for the latest open case.
            loose += by_process.get(score.process_key, [])
            by_process[score.process_key] = [run]
        else:
            loose.append(run)
    return loose


def _link(runs: list[Run], upstream: list[list[Run]], now_ms: int, *, queues: bool) -> None:
    """Decide which of one process's runs are live, and find what each waits for."""
    last_started = max((index for index, run in enumerate(runs) if run.case_key), default=-1)
    latest_due_ms = max((run.scheduled_ms for run in runs if run.scheduled_ms <= now_ms), default=0)
    previous = None
    for index, run in enumerate(runs):
        is_current = run.until_ms > now_ms and index >= last_started
        if run.case_key:
            is_down = run.outcome in {"failed", "abandoned"} and (is_current or (queues and index == last_started))
            run.is_live = run.outcome is None or is_down
            previous = run
            continue
        # Runs that came due while the last one was still going have queued up behind it.
        was_busy = previous is not None and (previous.is_live or (previous.closed_ms or 0) >= latest_due_ms)
        is_queued = queues and was_busy and index > last_started
        if not (is_current or is_queued):
            continue
        run.is_live, run.ready_ms = True, run.scheduled_ms
        for parent in (*(_awaited(run, theirs) for theirs in upstream), previous if queues else None):
            if parent and parent.is_live:
                run.parents.append(parent)
            elif parent and parent.outcome == "finished":
                run.ready_ms = max(run.ready_ms, parent.closed_ms or 0)
        previous = run if run.is_live else previous


def _awaited(run: Run, theirs: list[Run]) -> Run | None:
    """The run of a parent process that this one waits for. If there can be none any more, this one is over too."""
    if not theirs or not theirs[0].is_scheduled:
        return theirs[0] if theirs and run.scheduled_ms >= theirs[0].scheduled_ms - HORIZON_MS else None
    index = _due_index(run, theirs, 0)
    if index < 0:
        return None
    # A parent's run that failed, or never started, is made good by the next.
    for later in range(index, len(theirs)):
        if theirs[later].is_live or theirs[later].outcome == "finished":
            if later > index and _due_index(run, theirs, run.until_ms - run.scheduled_ms) == later:
                run.is_live = False
            return theirs[later]
    return None


def _due_index(run: Run, theirs: list[Run], shift_ms: int) -> int:
    """The parent's latest run that is due by this one; or its first of the day, if that is due a little later."""
    due_ms = run.scheduled_ms + shift_ms
    index = bisect_right(theirs, due_ms, key=SCHEDULED) - 1
    if index + 1 < len(theirs):
        lead_ms = theirs[index + 1].scheduled_ms - due_ms
        allowed_ms = run.deadline_ms - run.scheduled_ms if run.deadline_ms else LEAD_WITHOUT_DEADLINE_MS
        since_ms = due_ms - theirs[index].scheduled_ms if index >= 0 else DAY_MS
        if lead_ms < min(allowed_ms, LONGEST_LEAD_MS, run.until_ms - run.scheduled_ms) and since_ms > LONGEST_LEAD_MS:
            return index + 1
    return index
