"""Reads what only Airflow's serialized DAGs say: zones, deadlines, and the links between DAGs and between tasks."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise
from typing import Any
from zoneinfo import ZoneInfo

from dbml.schedules.calendars import FORGET, NONE, OR_TRIGGERED
from dbml.schedules.cron import airflow_calendar, parse_cron
from dbml.sources.live.step_links import EACH, SAME

# The summaries of timetables with no times.
UNTIMED = ("None", "null", "@once", "@continuous", "Asset", "Dataset", "Partitioned Asset", "PartitionedAtRuntime")
EITHER = ("Asset or ", "Dataset or ")
# Enough to show whether a cron's starts are evenly spaced.
COMPARED_STARTS = 32

type Json = dict[str, Any]
type Rows = list[dict[str, str]]


@dataclass
class Dag:
    is_off: bool
    # Of its timetable, as Airflow shows it.
    summary: str
    # Empty where Airflow has not serialized it.
    timetable: Json
    timezone: str
    links: list[Json]
    step_parents: list[tuple[str, str]]
    alerts: list[Json] = field(default_factory=list)
    # By a task of another DAG.
    is_triggered: bool = False

    @property
    def is_timed(self) -> bool:
        return self.summary not in UNTIMED

    @property
    def clock(self) -> Json:
        """The settings of the timetable that gives its times, which may be wrapped in one for assets."""
        settings = _inner(self.timetable)
        return _inner(settings.get("timetable", settings))

    @property
    def zone(self) -> str:
        zone = self.clock.get("timezone", self.timezone)
        # A fixed offset is in seconds. The signs of these zones are reversed, and other offsets have none.
        return f"Etc/GMT{-zone / 3600:+g}" if isinstance(zone, int) else zone

    @property
    def expressions(self) -> list[str]:
        listed = self.clock.get("expressions") or [self.clock.get("expression")]
        return listed if all(listed) else self.summary.removeprefix(EITHER[0]).removeprefix(EITHER[1]).split(", ")


def read_dags(rows: Iterable[Any], asset_links: Rows, default_zone: str) -> dict[str, Rows]:
    """`rows` are those of the preset's block `dags`. This gives the rows of each kind of list."""
    dags: dict[str, Dag] = {}
    for row in rows:
        if row.process not in dags:
            dags[row.process] = _dag(row, default_zone)
        if row.reference:
            dags[row.process].alerts.append({"reference": _json(row.reference), "interval": _json(row.allowed)})
    for child, _ in _links(dags, "trigger"):
        if child in dags:
            dags[child].is_triggered = True
    return {
        "schedules": [
            {"process": name, "calendar": _calendar(dag), "timezone": dag.zone} for name, dag in dags.items()
        ],
        "deadlines": [{"process": name, "deadline": _deadline(dag)} for name, dag in dags.items() if not dag.is_off],
        "dependencies": _dependencies(dags, asset_links),
        "steps": [
            {"process": name, "activity": step, "depends_on": parent}
            for name, dag in dags.items()
            for step, parent in dag.step_parents
        ],
    }


def _json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str | bytes) else value


def _inner(encoded: Json) -> Json:
    inner: Json = encoded.get("__var", encoded)
    return inner


def _dag(row: Any, default_zone: str) -> Dag:
    whole = _json(zlib.decompress(row.data_compressed) if row.data_compressed else row.data) or {}
    dag = whole.get("dag", {})
    # Airflow 3.1 keeps its alerts here. Later versions keep only their ids.
    alerts = dag.get("deadline") or []
    alerts = [_inner(alert) for alert in ([alerts] if isinstance(alerts, dict) else alerts) if isinstance(alert, dict)]
    return Dag(
        bool(row.is_off),
        row.summary,
        dag.get("timetable", {}),
        dag.get("timezone", default_zone),
        dag.get("dag_dependencies", []),
        list(_step_parents(dag)),
        alerts,
    )


def _calendar(dag: Dag) -> str:
    if dag.is_off or not dag.is_timed:
        return NONE
    dates = dag.clock.get("event_dates")
    if not dates and (":" in dag.summary or "delta" in dag.clock):
        # An interval counts from a start that is not kept here, so it is left to be inferred from the runs.
        return FORGET
    rules = dates or [airflow_calendar(expression, dag.zone) for expression in dag.expressions]
    return "; ".join(rules) + OR_TRIGGERED * (dag.is_triggered or dag.summary.startswith(EITHER))


def _deadline(dag: Dag) -> str:
    """The earliest alert that is a fixed time after the run's start."""
    offsets = []
    for alert in dag.alerts:
        seconds = alert["interval"].get("__data__") if isinstance(alert["interval"], dict) else alert["interval"]
        references = {"DagRunQueuedAtDeadline": 0, "DagRunLogicalDateDeadline": _logical_lag(dag)}
        lag = references.get(alert["reference"].get("reference_type"))
        if isinstance(seconds, int | float) and isinstance(lag, int | float) and seconds - lag >= 1:
            offsets.append(round(seconds - lag))
    return "+{}m{}s".format(*divmod(min(offsets), 60)) if offsets else ""


def _logical_lag(dag: Dag) -> object:
    """How long after its logical date a run starts. It is a number of seconds only if that is always the same."""
    if not dag.is_timed:
        # A run that an asset starts has no logical date.
        return None if "Asset" in dag.summary else 0
    if "interval" in dag.clock or "delta" in dag.clock:
        return dag.clock.get("interval", dag.clock.get("delta"))
    # The logical date of a data interval is its beginning, which is the cron's start before this one.
    with suppress(ValueError):
        starts = parse_cron(airflow_calendar(dag.expressions[0], "UTC").lower())(0, ZoneInfo("UTC"))
        (gap_ms,) = {
            later - start for start, later in pairwise(islice((ms for ms in starts if ms > 0), COMPARED_STARTS))
        }
        return gap_ms / 1000
    return None


def _dependencies(dags: dict[str, Dag], asset_links: Rows) -> Rows:
    starts = _links(dags, "trigger")
    # A sensor on a DAG that this one starts is a part of its own run.
    waits = {(child, parent) for child, parent in _links(dags, "sensor") if (parent, child) not in starts}
    waits |= {(link["process"], link["depends_on"]) for link in asset_links}
    # An inferred calendar cannot say that its runs wait for no parent.
    timed_by_interval = {name for name, dag in dags.items() if _calendar(dag) == FORGET}
    waits |= {(child, parent) for child, parent in starts if child not in timed_by_interval}
    parents = defaultdict(set)
    for child, parent in waits:
        # A name may be a template, which is filled in only when the task runs.
        if child in dags and "{" not in parent and not dags[child].is_off:
            parents[child].add(parent)
    # Sensors on earlier runs may form a cycle, which must not cost the other DAGs their links.
    while cycle := _cycle(parents):
        for parent, child in pairwise(cycle):
            parents[child].remove(parent)
    return [{"process": child, "depends_on": parent} for child in sorted(parents) for parent in sorted(parents[child])]


def _links(dags: dict[str, Dag], kind: str) -> set[tuple[str, str]]:
    """Pairs of child and parent."""
    links = (link for dag in dags.values() if not dag.is_off for link in dag.links)
    return {(link["target"], link["source"]) for link in links if link["dependency_type"] == kind}


def _cycle(parents: dict[str, set[str]]) -> list[str]:
    try:
        TopologicalSorter({child: sorted(parents[child] - {child}) for child in sorted(parents)}).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _step_parents(dag: Json) -> Iterator[tuple[str, str]]:
    tasks = {task["task_id"]: task for task in map(_inner, dag.get("tasks", []))}
    groups = dict(_mapped_groups(dag.get("task_group") or dag.get("_task_group") or {}, None))
    mapped = {name for name, task in tasks.items() if task.get("_is_mapped") or groups.get(name)}
    for parent, task in tasks.items():
        for step in task.get("downstream_task_ids", []):
            index = SAME if groups.get(parent) and groups[parent] == groups.get(step) else EACH
            yield step + EACH * (step in mapped), parent + index * (parent in mapped)


def _mapped_groups(group: Json, mapped_by: str | None) -> Iterator[tuple[str, str | None]]:
    """Each task, with the mapped group that it lies in."""
    for name, (kind, child) in group.get("children", {}).items():
        if kind == "operator":
            yield name, mapped_by
        else:
            yield from _mapped_groups(child, name if child.get("is_mapped") else mapped_by)
