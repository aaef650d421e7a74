"""Deadlines that no calendar carries: of steps, of processes with no calendar, and those given apart from one."""

import cmath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.schedules.clock import deadline_after, parse_deadline, tidy_deadline
from dbml.schedules.planning import present_ms
from dbml.schedules.store import Origin, known_processes, listed
from dbml.schedules.triggers import OBSERVED, OWN
from dbml.times import DAY_MS, find_zone

WHOLE_RUN = 0
# The earlier runs that show when a process with no calendar usually starts.
USUAL_RUNS = 15


@dataclass(frozen=True)
class Deadline:
    """Of a process, or of one of its steps. With no `deadline`, it is lifted. Anything unreadable raises DbmlError."""

    process: str
    deadline: str | None
    activity: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "deadline", tidy_deadline(self.deadline) if self.deadline else None)
        object.__setattr__(self, "timezone", find_zone(self.timezone).key if self.timezone else None)


@dataclass(frozen=True)
class DeadlineRule:
    process_key: int
    activity_key: int
    deadline: str | None
    timezone: str | None
    # What was decided by then stays as it was.
    changed_ms: int | None

    @property
    def is_offset(self) -> bool:
        return self.deadline is not None and isinstance(parse_deadline(self.deadline), timedelta)


class DueRun(NamedTuple):
    scheduled_ms: int
    trigger_kind: str | None
    started_ms: int | None = None
    finished_ms: int | None = None
    until_ms: int = 0
    # What is stored for it now.
    deadline_ms: int | None = None


def store_deadlines(session: Session, deadlines: Iterable[Deadline], origin: Origin = "given") -> None:
    """Add, replace or lift each. A first deadline also judges the past, and a later one only what is undecided."""
    by_name = {(deadline.process, deadline.activity): deadline for deadline in deadlines}
    process_keys = known_processes(session, {process for process, _ in by_name})
    activity_keys: dict[tuple[str, str | None], int] = {(process, None): WHOLE_RUN for process, _ in by_name}
    for process in {process for process, activity in by_name if activity}:
        activities = session.rows("schedules/deadlines#activities", process_key=process_keys[process])
        activity_keys |= {(process, row.activity): row.activity_key for row in activities}
    if unknown := sorted(f"{activity} of {process}" for process, activity in by_name.keys() - activity_keys.keys()):
        raise DbmlError(f"Unknown step: {listed(unknown)}. Check the spelling, or first load a log that has it.")
    stored = {(row.process_key, row.activity_key): row for row in session.rows("schedules/deadlines#stored")}
    judged = {(rule.process_key, rule.activity_key) for rule in read_deadline_rules(session)}
    judged |= {(key, WHOLE_RUN) for key in session.result("schedules/deadlines#in_schedules").scalars()}
    now_ms, rows = present_ms(session), []
    for name, new in by_name.items():
        place = process_keys[new.process], activity_keys[name]
        old = stored.get(place)
        if old and (old.deadline, old.timezone) == (new.deadline, new.timezone):
            continue
        if origin == "given" or not old or old.origin != "given":
            keys = {"process_key": place[0], "activity_key": place[1]}
            rows.append(vars(new) | keys | {"origin": origin, "changed_ms": now_ms if place in judged else None})
    session.run_each("schedules/deadlines#store", rows)


def read_deadline_rules(session: Session) -> list[DeadlineRule]:
    return session.records(DeadlineRule, "schedules/deadlines#rules")


def apply_deadlines(session: Session, changes: Mapping[int, int]) -> None:
    """Give their deadlines to the runs of these processes, each from a time on."""
    rules = [rule for rule in read_deadline_rules(session) if rule.process_key in changes]
    database_zone = stored_zone(session)
    for rule in rules:
        binds = {"process_key": rule.process_key, "activity_key": rule.activity_key}
        from_ms = changes[rule.process_key]
        earlier = session.rows("schedules/triggers#latest_runs", now_ms=from_ms, run_count=USUAL_RUNS + 1, **binds)
        since_ms, first_changed_ms = (earlier[-1].scheduled_ms, earlier[0].scheduled_ms) if earlier else (0, 0)
        runs = list(map(DueRun._make, session.rows("schedules/deadlines#runs", since_ms=since_ms, **binds)))
        zone = find_zone(rule.timezone) if rule.timezone else database_zone
        moved = [
            {"scheduled_ms": run.scheduled_ms, "deadline_ms": deadline_ms, **binds}
            for run, deadline_ms in zip(runs, deadlines_of(runs, rule, zone), strict=True)
            if run.scheduled_ms >= first_changed_ms and deadline_ms != run.deadline_ms and not _is_decided(run, rule)
        ]
        if rule.activity_key == WHOLE_RUN:
            session.run_each("schedules/rules#move_deadline", moved)
        else:
            session.run_each("schedules/deadlines#drop_of_step", moved)
            session.insert("dbml_step_deadlines", pa.Table.from_pylist([row for row in moved if row["deadline_ms"]]))


def deadlines_of(runs: Sequence[DueRun], rule: DeadlineRule, zone: ZoneInfo) -> Iterator[int | None]:
    """With no calendar, an offset counts from the run's own start, and a late run can have missed a time of day."""
    previous_ms = None
    for number, run in enumerate(runs):
        if run.trigger_kind and rule.is_offset:
            yield run.started_ms and deadline_after(rule.deadline, run.started_ms, zone)
            continue
        deadline_ms = deadline_after(rule.deadline, run.scheduled_ms, zone)
        if deadline_ms and number and run.trigger_kind in {OBSERVED, OWN}:
            passed_ms = deadline_after(rule.deadline, run.scheduled_ms - DAY_MS, zone)
            earlier = [other.scheduled_ms for other in runs[max(number - USUAL_RUNS, 0) : number]]
            # That deadline has had no run, and this one is nearer to it than to the next usual start.
            if passed_ms and passed_ms != previous_ms and run.scheduled_ms - passed_ms < _lead(earlier, passed_ms) / 2:
                deadline_ms = passed_ms
        previous_ms = deadline_ms
        yield deadline_ms


def _lead(starts_ms: Sequence[int], deadline_ms: int) -> float:
    """From a deadline to the next time of day at which these runs usually start."""
    turns = sum(cmath.rect(1, cmath.tau * ((ms - deadline_ms) % DAY_MS) / DAY_MS) for ms in starts_ms)
    return cmath.phase(turns) % cmath.tau / cmath.tau * DAY_MS


def _is_decided(run: DueRun, rule: DeadlineRule) -> bool:
    decided_ms = min(run.deadline_ms or run.until_ms, run.finished_ms or 2**62)
    return rule.changed_ms is not None and decided_ms <= rule.changed_ms
