"""Lays out scheduled runs. A run that has come due keeps its times, whatever becomes of its schedule."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain, islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pyarrow as pa

from dbml import times
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.schedules.calendars import parse_calendar
from dbml.schedules.clock import deadline_after
from dbml.times import DAY_MS, HOUR_MS, MINUTE_MS

INFERRED = "inferred"
# The forecast reaches a day ahead, and a run may wait for one that is due later on its day.
LOOK_AHEAD_MS = 2 * DAY_MS
# How long a run waits for its case, if no later run takes its place.
LONGEST_WAIT_MS = 31 * DAY_MS
MOST_PAST_RUNS = 100_000
RUN_COLUMNS = ("process_key", "scheduled_ms", "until_ms", "deadline_ms", "is_inferred")


@dataclass(frozen=True)
class Rule:
    """A stored schedule. It holds from effective_ms on, or always. Its runs exist between the planned times."""

    process_key: int
    calendar: str
    deadline: str | None
    timezone: str | None
    waits_for_file: str | None
    origin: str
    effective_ms: int | None = None
    planned_from_ms: int | None = None
    planned_until_ms: int | None = None


def present_ms(session: Session) -> int:
    """The clock, if the last tick followed it. Otherwise that tick's time, or where the log ends."""
    (state,) = session.rows("schedules/runs#present")
    if state.forecast_ms is not None and not state.is_live:
        return int(state.forecast_ms)
    return times.now_ms() if state.is_live or state.last_row_ms is None else min(state.last_row_ms, times.now_ms())


def early_allowance_ms(gap_ms: int, *, is_inferred: bool) -> int:
    """How long before its run a case may start: clocks differ a little, and an inferred time is only a guess."""
    return min(gap_ms // 4, 6 * HOUR_MS) if is_inferred else min(gap_ms // 10, 2 * MINUTE_MS)


def read_holidays(session: Session) -> set[date]:
    return {times.EPOCH.date() + timedelta(days=day) for (day,) in session.rows("schedules/rules#holidays")}


def plan_runs(session: Session, rules: Collection[Rule], now_ms: int) -> dict[int, int]:
    """Extend each rule's runs past the forecast's reach, and back to its process's first case.

    Return the time after which each process has new runs.
    """
    if not rules:
        return {}
    holidays, database_zone = read_holidays(session), stored_zone(session)
    log_end_ms = min(session.rows("schedules/runs#present")[0].last_row_ms or now_ms, times.now_ms())
    runs: list[tuple[int | None, ...]] = []
    spans, changes, extended = [], [], dict[int, int]()
    for rule in rules:
        zone = times.find_zone(rule.timezone) if rule.timezone else database_zone
        # Processes reach the end of their plans at different hours, so that no one tick extends them all.
        until_ms = max(now_ms, log_end_ms) + LOOK_AHEAD_MS + (1 + rule.process_key % 24) * HOUR_MS
        until_ms = max(until_ms, rule.planned_until_ms or 0)
        from_ms = _first_needed(session, rule, now_ms, zone, holidays)
        stretches = [(from_ms, until_ms)]
        if rule.planned_from_ms is not None and rule.planned_until_ms is not None:
            from_ms = min(from_ms, rule.planned_from_ms)
            stretches = [(from_ms, rule.planned_from_ms), (rule.planned_until_ms, until_ms)]
        for after_ms, last_ms in stretches:
            runs += _runs_between(rule, after_ms, last_ms, zone, holidays)
            if after_ms < last_ms:
                extended.setdefault(rule.process_key, after_ms)
            if after_ms < min(last_ms, log_end_ms):
                changes.append({"process_key": rule.process_key, "from_ms": after_ms})
        spans.append({"process_key": rule.process_key, "from_ms": from_ms, "until_ms": until_ms})
    if runs:
        columns = [pa.array(column, pa.int64()) for column in zip(*runs, strict=True)]
        session.insert("dbml_scheduled_runs", pa.table(columns, names=RUN_COLUMNS))
    session.run_each("schedules/runs#set_planned", spans)
    session.run_each("schedules/runs#note_change", changes)
    seams = [
        {"process_key": rule.process_key, "at_ms": rule.effective_ms, "longest_ms": LONGEST_WAIT_MS}
        for rule in rules
        if rule.effective_ms is not None and rule.planned_until_ms is None
    ]
    session.run_each("schedules/runs#join_seam", seams)
    return extended


def _first_needed(session: Session, rule: Rule, now_ms: int, zone: ZoneInfo, holidays: Collection[date]) -> int:
    """The time after which runs are wanted: just before the one that the first case belongs to."""
    if rule.effective_ms is not None:
        return rule.effective_ms
    first_ms = session.value("schedules/runs#first_start", process_key=rule.process_key)
    anchor_ms = now_ms if first_ms is None else min(first_ms, now_ms)
    if rule.planned_from_ms is not None and anchor_ms >= rule.planned_from_ms:
        return rule.planned_from_ms
    calendar = parse_calendar(rule.calendar)
    coming = list(islice(calendar.starts_after(anchor_ms, zone, holidays), 10))
    gap_ms = (coming[-1] - coming[0]) // (len(coming) - 1) if len(coming) > 1 else LONGEST_WAIT_MS
    anchor_ms = max(anchor_ms, now_ms - MOST_PAST_RUNS * gap_ms)
    early_ms = early_allowance_ms(gap_ms, is_inferred=rule.origin == INFERRED)
    # A process that has never run is not blamed for a run from before today.
    for reach_ms in (HOUR_MS, DAY_MS, LONGEST_WAIT_MS)[: 2 if first_ms is None else 3]:
        starts = calendar.starts_after(anchor_ms - reach_ms, zone, holidays)
        if before := list(takewhile(lambda start: start <= anchor_ms + early_ms, starts)):
            return min(before[-1] - 1, anchor_ms)
    return int(anchor_ms)


def _runs_between(
    rule: Rule, after_ms: int, last_ms: int, zone: ZoneInfo, holidays: Collection[date]
) -> Iterator[tuple[int | None, ...]]:
    if after_ms >= last_ms:
        return
    starts = parse_calendar(rule.calendar).starts_after(after_ms, zone, holidays)
    for start, following in pairwise(chain(starts, [2**62])):
        if start > last_ms:
            return
        deadline_ms = deadline_after(rule.deadline, start, zone)
        yield (
            rule.process_key,
            start,
            min(following, start + LONGEST_WAIT_MS),
            deadline_ms,
            int(rule.origin == INFERRED),
        )
