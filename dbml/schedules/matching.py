"""Matches cases to scheduled runs, by what was known when each case started."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa

from dbml.database.session import Session
from dbml.schedules.calendars import MANUAL, is_also_triggered
from dbml.schedules.planning import INFERRED, Rule, early_allowance_ms


class Slot(NamedTuple):
    scheduled_ms: int
    until_ms: int
    is_inferred: int


class Case(NamedTuple):
    case_key: int
    started_ms: int
    # When it first finished, if it has.
    finished_ms: int | None
    # What is stored for it now.
    matched_start_ms: int | None = None
    scheduled_ms: int | None = None
    is_manual: int = 0


class Match(NamedTuple):
    scheduled_ms: int | None
    is_manual: bool


def match_cases(
    slots: Sequence[Slot], cases: Sequence[Case], from_ms: int, *, queues: bool
) -> Iterator[tuple[Case, Match]]:
    """Match the cases that start at `from_ms` or later; earlier ones keep their runs. Both lists are in time order.

    A case belongs to the latest run that was due. If that run had already succeeded, the case is a manual one.
    A process that `queues` waits for its own last run, so runs that came due meanwhile start in order.
    """
    index_of = {slot.scheduled_ms: index for index, slot in enumerate(slots)}
    opens = [slots[0].scheduled_ms - _allowance(slots[0], slots[0].until_ms - slots[0].scheduled_ms)] if slots else []
    opens += [b.scheduled_ms - _allowance(b, b.scheduled_ms - a.scheduled_ms) for a, b in pairwise(slots)]
    # The latest run that has a case, and when it succeeded.
    taken, succeeded_ms = -1, None
    for case in cases:
        if case.started_ms < from_ms:
            index = index_of.get(case.scheduled_ms or -1, -1)
        else:
            index = bisect_right(opens, case.started_ms) - 1
            is_free = succeeded_ms is not None and succeeded_ms <= case.started_ms
            if queues and is_free and index > taken and (succeeded_ms or 0) >= slots[index].scheduled_ms:
                index = taken + 1
            elif index < 0 or case.started_ms >= slots[index].until_ms:
                yield case, Match(None, is_manual=False)
                continue
            elif index == taken and is_free:
                yield case, Match(None, is_manual=not slots[index].is_inferred)
                continue
            yield case, Match(slots[index].scheduled_ms, is_manual=False)
        if index > taken:
            taken, succeeded_ms = index, case.finished_ms
        elif index == taken >= 0 and case.finished_ms is not None:
            succeeded_ms = min(case.finished_ms, succeeded_ms or case.finished_ms)


def rematch(session: Session, rule: Rule, from_ms: int, *, queues: bool) -> None:
    """Match a process's cases from a time on, and store what changed."""
    process = {"process_key": rule.process_key}
    session.run("schedules/matching#drop_vanished", from_ms=from_ms, **process)
    since_ms = session.value("schedules/matching#since", from_ms=from_ms, **process)
    cases = list(map(Case._make, session.rows("schedules/matching#cases", since_ms=since_ms, **process)))
    if not cases:
        return
    since_ms = min(cases[0].started_ms, cases[0].scheduled_ms or cases[0].started_ms)
    slots = list(map(Slot._make, session.rows("schedules/matching#slots", since_ms=since_ms, **process)))
    rows, outdated, marks = [], [], []
    for case, match in match_cases(slots, cases, from_ms, queues=queues):
        scheduled_ms, is_manual = match.scheduled_ms, match.is_manual and not is_also_triggered(rule.calendar)
        if rule.effective_ms is not None and case.started_ms < rule.effective_ms:
            # It may have run under a manual calendar that has since been replaced.
            is_manual |= scheduled_ms is None and bool(case.is_manual) and rule.origin != INFERRED
        elif rule.calendar == MANUAL:
            scheduled_ms, is_manual = None, True
        if (case.started_ms, scheduled_ms) != (case.matched_start_ms, case.scheduled_ms):
            rows.append(
                {"case_key": case.case_key, "started_ms": case.started_ms, "scheduled_ms": scheduled_ms, **process}
            )
            if case.matched_start_ms is not None:
                outdated.append({"case_key": case.case_key})
        if is_manual != case.is_manual:
            marks.append({"case_key": case.case_key, "is_manual": int(is_manual), **process})
    session.run_each("schedules/matching#drop_run", outdated)
    session.insert("dbml_case_runs", pa.Table.from_pylist(rows))
    session.run_each("schedules/matching#set_mark", marks)


def _allowance(slot: Slot, gap_ms: int) -> int:
    return early_allowance_ms(gap_ms, is_inferred=bool(slot.is_inferred))
