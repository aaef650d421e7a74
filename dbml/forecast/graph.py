"""The runs that are open or due within a day, as of a time, and which waits for which."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import Any, Literal

import numpy as np
from sqlalchemy import CursorResult

from dbml.database.session import Session
from dbml.database.statements import render
from dbml.schedules.calendars import MANUAL, NONE, is_also_triggered
from dbml.schedules.deadlines import WHOLE_RUN, read_deadline_rules
from dbml.schedules.learning import read_starts
from dbml.schedules.planning import LONGEST_WAIT_MS
from dbml.schedules.triggers import OBSERVED, PLANNED
from dbml.times import DAY_MS, HOUR_MS

HORIZON_MS = DAY_MS
# A run may wait for one that is due up to this much later.
LONGEST_LEAD_MS = 12 * HOUR_MS
LEAD_WITHOUT_DEADLINE_MS = 6 * HOUR_MS
# A parent with no calendar is needed afresh by each run, unless its own runs lie this many times further apart.
RARE_PARENT_RATIO = 2
RECENT_STARTS = 15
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
    """A scheduled or triggered run; or, with no scheduled_ms of its own, an open case that belongs to none."""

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
    trigger_kind: str | None = None
    is_scheduled: bool = True
    # Nothing says when it will come, but a dependant needs it by `scheduled_ms`.
    is_supposed: bool = False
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
    processes = session.rows("forecast/graph#processes")
    calendars = {row.process_key: row.calendar for row in processes}
    parents: dict[int, list[int]] = defaultdict(list)
    for key, parent_key in session.rows("forecast/graph#links"):
        if parent_key == key or not is_also_triggered(calendars[key]):
            parents[key].append(parent_key)
    loose = _attach_scores(by_process, [Score(*row) for row in select("scores")])
    _attach_deadlines(session, by_process)

    linker = _Linker(session, now_ms, by_process, parents, calendars)
    order = TopologicalSorter({key: [p for p in parents.get(key, ()) if p != key] for key in sorted(by_process)})
    for key in order.static_order():
        linker.link(key)
    live = loose + linker.live
    wanted: set[Run] = set()
    for run in reversed(live):
        if run in wanted or run.scheduled_ms <= now_ms + HORIZON_MS:
            wanted.update((run, *run.parents))
    files = {row.process_key: (row.waits_for_file, row.timezone) for row in processes if row.waits_for_file}
    return Graph(
        now_ms, [run for run in live if run in wanted], {row.process_key: row.process for row in processes}, files
    )


def _attach_scores(by_process: dict[int, list[Run]], scores: list[Score]) -> list[Run]:
    """Return the open cases that belong to no run."""
    by_case = {run.case_key: run for runs in by_process.values() for run in runs if run.case_key}
    loose = []
    for score in sorted(scores, key=attrgetter("started_ms", "case_key")):
        if run := by_case.get(score.case_key):
            # A case that has been given up since was still alive at this moment.
            run.score, run.outcome = score, None if run.outcome == "abandoned" else run.outcome
            continue
        start = score.started_ms
        run = Run(score.process_key, start, start, score.local_ms, case_key=score.case_key, case_id=score.case_id)
        run.started_ms, run.score, run.is_scheduled = start, score, False
        loose.append(run)
    return loose


def _attach_deadlines(session: Session, by_process: dict[int, list[Run]]) -> None:
    for rule in read_deadline_rules(session):
        if not (runs := by_process.get(rule.process_key)):
            continue
        deadlines = {}
        if rule.activity_key != WHOLE_RUN:
            span = {"from_ms": runs[0].scheduled_ms, "to_ms": runs[-1].scheduled_ms}
            deadlines = dict(map(tuple, session.rows("forecast/graph#step_deadlines", **vars(rule), **span)))
        for run in runs:
            if rule.is_offset and run.trigger_kind and not run.case_key:
                # It counts from a start that is yet to come.
                run.deadline_ms = None if rule.activity_key == WHOLE_RUN else run.deadline_ms
            elif run.scheduled_ms in deadlines:
                run.step_deadlines[rule.activity_key] = deadlines[run.scheduled_ms]


class _Linker:
    """Decides which runs are live, and finds what each waits for. Parents must be linked first."""

    def __init__(
        self,
        session: Session,
        now_ms: int,
        by_process: dict[int, list[Run]],
        parents: dict[int, list[int]],
        calendars: dict[int, str | None],
    ) -> None:
        self.session, self.now_ms = session, now_ms
        self.by_process, self.parents, self.calendars = by_process, parents, calendars
        self.live: list[Run] = []
        self._supposed: dict[int, Run] = {}
        self._rhythms: dict[int, tuple[int, float]] = {}

    def link(self, key: int) -> None:
        runs, queues = self.by_process[key], key in self.parents[key]
        last_started = max((index for index, run in enumerate(runs) if run.case_key), default=-1)
        latest_due_ms = max((run.scheduled_ms for run in runs if run.scheduled_ms <= self.now_ms), default=0)
        previous = None
        for index, run in enumerate(runs):
            is_current = run.until_ms > self.now_ms and index >= last_started
            if run.case_key:
                holds_up = is_current or (queues and index == last_started)
                run.is_live = run.outcome is None or (run.outcome in {"failed", "abandoned"} and holds_up)
                previous = run
                continue
            # Runs that came due while the last one was still going have queued up behind it.
            was_busy = previous is not None and (previous.is_live or (previous.closed_ms or 0) >= latest_due_ms)
            if not (is_current or (index > last_started and ((queues and was_busy) or self._is_under_way(run)))):
                continue
            run.is_live, run.ready_ms = True, run.scheduled_ms
            self._wait_for_parents(run)
            _wait_for(run, previous if queues else None)
            previous = run if run.is_live else previous
        self.live += [run for run in runs if run.is_live]

    def _is_under_way(self, run: Run) -> bool:
        """A triggered run outlasts its time for as long as the run that will set it off is still going."""
        upstream = (other for key in self.parents[run.process_key] for other in self.by_process[key])
        return run.trigger_kind is not None and any(
            other.scheduled_ms == run.scheduled_ms and other.is_live and not other.outcome for other in upstream
        )

    def _wait_for_parents(self, run: Run) -> None:
        for key in self.parents[run.process_key]:
            if key == run.process_key:
                continue
            theirs = self.by_process[key]
            is_timed = self.calendars[key] not in {None, NONE, MANUAL} or any(r.trigger_kind == PLANNED for r in theirs)
            is_lead = run.trigger_kind == OBSERVED and run.scheduled_ms in map(SCHEDULED, theirs)
            _wait_for(run, _awaited(run, theirs) if is_timed or is_lead else self._awaited_untimed(run, key))

    def _awaited_untimed(self, run: Run, key: int) -> Run | None:
        """Of a parent with no calendar: a run that is open, or has come since this process last ran, or is yet to."""
        theirs = self.by_process[key]
        if live := [other for other in theirs if other.is_live]:
            return live[-1]
        since_ms, period_ms = self._rhythm(run.process_key)
        if not (run.trigger_kind or run.is_supposed):
            period_ms = period_ms or run.until_ms - run.scheduled_ms
            since_ms = max(since_ms, run.scheduled_ms - (run.until_ms - run.scheduled_ms))
        started_ms, their_period_ms = self._rhythm(key)
        is_rare = their_period_ms > RARE_PARENT_RATIO * (period_ms or DAY_MS)
        if started_ms > since_ms or is_rare or (self.calendars[key] == MANUAL and not their_period_ms):
            return next((other for other in reversed(theirs) if other.case_key), None)
        if key not in self._supposed:
            supposed = Run(key, run.scheduled_ms, run.until_ms, run.local_ms, is_supposed=True, is_live=True)
            supposed.ready_ms = started_ms or self.now_ms
            self._wait_for_parents(supposed)
            self._supposed[key] = supposed
            self.live.append(supposed)
        supposed = self._supposed[key]
        supposed.scheduled_ms = min(supposed.scheduled_ms, run.scheduled_ms)
        return supposed

    def _rhythm(self, key: int) -> tuple[int, float]:
        """A process's latest start, and the usual time between two. Either is 0 if it is not known."""
        if key not in self._rhythms:
            starts = read_starts(self.session, key, self.now_ms, RECENT_STARTS)
            period_ms = float(np.median(np.diff(starts))) if len(starts) > 1 else 0
            self._rhythms[key] = int(starts[-1]) if len(starts) else 0, period_ms
        return self._rhythms[key]


def _wait_for(run: Run, parent: Run | None) -> None:
    if parent and parent.is_live:
        run.parents.append(parent)
    elif parent and parent.outcome == "finished":
        run.ready_ms = max(run.ready_ms, parent.closed_ms or 0)


def _awaited(run: Run, theirs: list[Run]) -> Run | None:
    """The run of a parent process that this one waits for. If there can be none any more, this one is over too."""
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
