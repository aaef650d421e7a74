"""Stores schedules and dependencies, inside a writing transaction. Storing the same again changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from dbml.database.ddl import NAME_LENGTH
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.schedules.calendars import FORGET, MANUAL, NONE, parse_calendar, tidy_calendar
from dbml.schedules.clock import deadline_after, tidy_deadline
from dbml.schedules.links import LEARNED, Link, store_links, stored_links
from dbml.schedules.planning import INFERRED, Rule, plan_runs, present_ms
from dbml.times import find_zone

# What a preset finds never replaces what the user gave.
Origin = Literal["given", "preset"]
CALENDAR_BYTES = 4000
SHOWN_NAMES = 10


@dataclass(frozen=True)
class Schedule:
    """When a process runs. With no timezone, it is the database's. Anything unreadable raises DbmlError."""

    process: str
    calendar: str
    deadline: str | None = None
    timezone: str | None = None
    waits_for_file: str | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.process) <= NAME_LENGTH or len(self.waits_for_file or "") > NAME_LENGTH:
            raise DbmlError(f"A process's name and its file may have 1 to {NAME_LENGTH} characters. Shorten them.")
        if len(tidy_calendar(self.calendar[: 2 * CALENDAR_BYTES]).encode()) > CALENDAR_BYTES:
            raise DbmlError(f"The calendar is over {CALENDAR_BYTES:,} characters. Leave out the dates that are past.")
        parse_calendar(self.calendar)
        tidied = {
            "calendar": tidy_calendar(self.calendar),
            "deadline": tidy_deadline(self.deadline) if self.deadline else None,
            "timezone": find_zone(self.timezone).key if self.timezone else None,
            "waits_for_file": self.waits_for_file or None,
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)


def store_schedules(session: Session, schedules: Iterable[Schedule], origin: Origin = "given") -> None:
    """Add or replace each process's schedule. Runs that are already due stay as they were."""
    by_name = {schedule.process: schedule for schedule in schedules}
    keys = add_processes(session, by_name)
    stored = {rule.process_key: rule for rule in session.records(Rule, "schedules/rules#all")}
    now_ms = present_ms(session)
    for name, schedule in by_name.items():
        old = stored.get(keys[name])
        if not (old and old.origin == "given" and origin != "given"):
            new = Rule(
                keys[name], schedule.calendar, schedule.deadline, schedule.timezone, schedule.waits_for_file, origin
            )
            replace_rule(session, old, new, now_ms)


def replace_rule(session: Session, old: Rule | None, new: Rule, now_ms: int) -> None:
    process = {"process_key": new.process_key}
    if old and _terms(old) == _terms(new):
        if old.origin != new.origin:
            session.run("schedules/rules#set_origin", origin=new.origin, **process)
        return
    if new.calendar == FORGET or (new.origin != INFERRED and (old is None or old.origin == INFERRED)):
        session.run("schedules/rules#forget", **process)
    elif old:
        if old.planned_until_ms is None or old.planned_until_ms < now_ms:
            plan_runs(session, [old], now_ms)
        session.run("schedules/rules#end", now_ms=now_ms, **process)
    if new.calendar == FORGET:
        return
    was_judged = old is not None and (old.calendar == MANUAL or (old.calendar == NONE and old.deadline is not None))
    has_past = session.value("schedules/rules#has_past", now_ms=now_ms, was_judged=int(was_judged), **process)
    if not has_past:
        session.run("schedules/rules#forget", **process)
    session.run("schedules/rules#add", **{**vars(new), "effective_ms": now_ms if has_past else None})
    zone = find_zone(new.timezone) if new.timezone else stored_zone(session)
    moved = [
        {"scheduled_ms": scheduled_ms, "deadline_ms": deadline_after(new.deadline, scheduled_ms, zone), **process}
        for (scheduled_ms,) in session.rows("schedules/rules#undecided_runs", now_ms=now_ms, **process)
    ]
    session.run_each("schedules/rules#move_deadline", moved)


def store_dependencies(
    session: Session, parents: Mapping[str, Collection[str] | None], origin: Origin = "given"
) -> list[tuple[str, str]]:
    """Replace what each of these processes waits for, and return the declared (process, parent) pairs that this drops.

    A process that names itself waits for its own last run. None, or a preset's empty list, leaves it to be learned.
    """
    keys = known_processes(session, {name for child, names in parents.items() for name in (child, *(names or ()))})
    name_of = {key: name for name, key in keys.items()}
    links, origins = stored_links(session), dict(map(tuple, session.rows("schedules/links#declared_processes")))
    stored: dict[str, set[str]] = defaultdict(set)
    for link in links:
        if link.origin != LEARNED:
            stored[name_of[link.process_key]].add(name_of[link.parent_key])
    changed, declarations = {}, []
    for child, names in parents.items():
        old_origin = origins.get(keys[child])
        new_origin = origin if names or (names is not None and origin == "given") else None
        if (origin == "given" or old_origin != "given") and (set(names or ()), new_origin) != (
            stored[child],
            old_origin,
        ):
            changed[child] = set(names or ())
            declarations.append({"process_key": keys[child], "origin": new_origin})
    try:
        TopologicalSorter({child: sorted(names - {child}) for child, names in {**stored, **changed}.items()}).prepare()
    except CycleError as error:
        cycle = " waits for ".join(reversed(error.args[1]))
        raise DbmlError(f"The dependencies form a cycle: {cycle}. Remove one of them.") from None
    session.run_each("schedules/links#declare", declarations)
    kept = [link for link in links if name_of[link.process_key] not in changed]
    store_links(session, kept + [Link(keys[c], keys[name], origin) for c, names in changed.items() for name in names])
    return [(child, name) for child, names in changed.items() for name in sorted(stored[child] - names)]


def known_processes(session: Session, names: Collection[str]) -> dict[str, int]:
    """Every process's key. These must be among them."""
    keys = _process_keys(session)
    if unknown := sorted(name for name in names if name not in keys):
        raise DbmlError(
            f"Unknown process: {listed(unknown)}. A process must be in the log or in a schedule. "
            "Check the spelling, or load those first."
        )
    return keys


def add_processes(session: Session, names: Iterable[str]) -> dict[str, int]:
    """Give these processes keys if they have none, and return every process's key."""
    keys = _process_keys(session)
    new = dict(
        enumerate((name for name in dict.fromkeys(names) if name not in keys), max(keys.values(), default=0) + 1)
    )
    session.run_each(
        "schedules/rules#add_process", [{"process_key": key, "process": name} for key, name in new.items()]
    )
    return keys | {name: key for key, name in new.items()}


def listed(names: list[str]) -> str:
    more = f" and {len(names) - SHOWN_NAMES:,} more" if len(names) > SHOWN_NAMES else ""
    return ", ".join(name[:100] for name in names[:SHOWN_NAMES]) + more


def _terms(rule: Rule) -> tuple[object, ...]:
    return rule.calendar, rule.deadline, rule.timezone, rule.waits_for_file, rule.origin == INFERRED


def _process_keys(session: Session) -> dict[str, int]:
    return {row.process: row.process_key for row in session.rows("schedules/rules#processes")}


def find_process(keys: Mapping[str, int], process: str) -> int:
    if process not in keys:
        close = (
            get_close_matches(process, keys, 3) or sorted(name for name in keys if process.lower() in name.lower())[:3]
        )
        advice = f"Did you mean {' or '.join(close)}?" if close else "`dbml status --all` lists those that are due."
        raise DbmlError(f"There is no process {process!r}. {advice}")
    return keys[process]
