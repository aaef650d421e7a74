"""Stores the links between a source's steps. A mapped step runs as several copies: load[0], load[1] and so on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from dbml.database.session import Session
from dbml.sources.presets.links import store_step_links

# After a step's name: every one of its copies; or, for a parent, the copy with the step's own number.
EACH, SAME = "[*]", "[=]"
COPY = re.compile(r"(.+)(\[\d+\])")
# With more, the links are left to be learned from the log.
MOST_LINKS = 10_000

# Each process's pairs of step and parent.
type Links = dict[str, list[Sequence[str]]]


def store_steps(session: Session, rows: list[dict[str, str]], gone: Iterable[str]) -> Links:
    """Returns the links of the processes with mapped steps, which are left for `store_mapped_steps`."""
    links: Links = {process: [] for process in gone}
    for row in rows:
        links.setdefault(row["process"], []).append((row["activity"], row["depends_on"]))
    mapped = {process: pairs for process, pairs in links.items() if any(map(_is_mapped, chain(*pairs)))}
    _store(session, {process: pairs for process, pairs in links.items() if process not in mapped})
    return mapped


def store_mapped_steps(session: Session, links: Links, known_count: int | None) -> int:
    """Link them again if the log has shown new copies. Returns how many copies there are."""
    if session.value("attach/registry#copy_count") != known_count:
        _store(session, links)
    return int(session.value("attach/registry#copy_count"))


def _store(session: Session, links: Links) -> None:
    """Only where they have changed, since that has the process's forecast fitted again."""
    copies, stored = defaultdict(list), defaultdict(set)
    for process, activity in session.rows("attach/registry#copies"):
        copies[process].append(activity)
    for process, step, parent in session.rows("attach/registry#step_links"):
        stored[process].add((step, parent))
    for process, pairs in links.items():
        parents = _linked_copies(pairs, copies[process])
        if {(step, parent) for step, names in parents.items() for parent in names} != stored[process]:
            store_step_links(session, process, parents)


def _is_mapped(step: str) -> bool:
    return step.endswith((EACH, SAME))


def _linked_copies(links: Iterable[Sequence[str]], activities: Iterable[str]) -> dict[str, set[str]]:
    """Each step's parents, among the copies that the log has shown so far."""
    numbers = defaultdict(list)
    for match in filter(None, map(COPY.fullmatch, activities)):
        numbers[match[1]].append(match[2])

    def copies(step: str) -> list[str]:
        """Until a copy has run, the first stands for them."""
        name = step[: -len(EACH)]
        return [name + number for number in numbers.get(name, ["[0]"])] if _is_mapped(step) else [step]

    parents: dict[str, set[str]] = defaultdict(set)
    count = 0
    for step, parent in links:
        for copy in copies(step):
            found = [parent.removesuffix(SAME) + copy[copy.rindex("[") :]] if parent.endswith(SAME) else copies(parent)
            parents[copy].update(found)
            if (count := count + len(found)) > MOST_LINKS and _is_mapped(step):
                return {}
    return parents
