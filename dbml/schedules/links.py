"""What each process waits for: what was declared, or else what its runs show.

A process is learned as of a moment that follows from its own starts, however often the ticks have come.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.schedules.evidence import Finding
from dbml.schedules.learning import LEARNING_RUNS, learn_parents
from dbml.times import DAY_MS

LEARNED = "learned"


@dataclass(frozen=True)
class Link:
    process_key: int
    parent_key: int
    origin: str
    support: int | None = None
    last_share: float | None = None
    follow_share: float | None = None


def stored_links(session: Session) -> list[Link]:
    return session.records(Link, "schedules/links#all")


def parents_by_process(links: Iterable[Link]) -> dict[int, list[int]]:
    """Without the links from a process to itself."""
    parents = defaultdict(list)
    for link in links:
        if link.parent_key != link.process_key:
            parents[link.process_key].append(link.parent_key)
    return dict(parents)


def read_watched(session: Session, parents: Mapping[int, list[int]]) -> set[int]:
    """The processes that a deadline hangs on: those that have one, and all that they wait for."""
    watched: set[int] = set()
    found = set(session.result("schedules/deadlines#processes").scalars())
    while found:
        watched |= found
        found = {parent for key in found for parent in parents.get(key, ())} - watched
    return watched


def learn_dependencies(database: Database, now_ms: int) -> None:
    """Bring the learned links up to date. It costs the processes that are due, and no writer waits for the learning."""
    with database.reading() as session:
        moments = session.rows("schedules/links#moments", now_ms=now_ms, run_count=LEARNING_RUNS)
        # Older rows that came late, such as a parent's whole log, may change what was learned since.
        late_ms = session.value("schedules/links#earliest_change")
        due = {
            key: moment_ms
            for key, learned_ms, moment_ms in moments
            if moment_ms != learned_ms or (late_ms is not None and late_ms < moment_ms - DAY_MS)
        }
        findings = learn_parents(session, due)
    if not due and late_ms is None:
        return
    with database.writing() as session:
        session.run("schedules/links#clear_changes", from_ms=late_ms)
        if due:
            _store_findings(session, findings, due)


def _store_findings(session: Session, findings: Mapping[int, list[Finding]], moments: Mapping[int, int]) -> None:
    # A list may have been declared meanwhile.
    declared = set(session.result("schedules/links#declared_processes").scalars())
    kept = [link for link in stored_links(session) if link.origin != LEARNED or link.process_key not in findings]
    learned = [
        Link(key, origin=LEARNED, **finding._asdict())
        for key in findings.keys() - declared
        for finding in findings[key]
    ]
    store_links(session, kept + learned)
    session.run_each("schedules/links#learned", [{"process_key": key, "moment_ms": ms} for key, ms in moments.items()])


def store_links(session: Session, links: Iterable[Link]) -> None:
    """Replace all links with these, less the learned ones that would close a cycle."""
    old, new = set(stored_links(session)), set(without_cycles(links))
    session.run_each("schedules/links#drop", [vars(link) for link in old - new])
    session.run_each("schedules/links#add", [vars(link) for link in new - old])
    changed = set(map(_pair, old)) ^ set(map(_pair, new))
    session.run_each("schedules/links#note_change", [{"process_key": c, "parent_key": p} for c, p in sorted(changed)])


def without_cycles(links: Iterable[Link]) -> list[Link]:
    """Each cycle loses its weakest learned link. Declared links form none by themselves."""
    by_pair = {_pair(link): link for link in sorted(links, key=_pair)}
    while True:
        try:
            TopologicalSorter(parents_by_process(by_pair.values())).prepare()
        except CycleError as error:
            cycle = [by_pair[child, parent] for parent, child in pairwise(error.args[1])]
            learned = [link for link in cycle if link.origin == LEARNED]
            del by_pair[_pair(min(learned, key=lambda link: (link.support or 0) * (link.last_share or 0)))]
        else:
            return list(by_pair.values())


def _pair(link: Link) -> tuple[int, int]:
    return link.process_key, link.parent_key
