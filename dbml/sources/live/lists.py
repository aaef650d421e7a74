"""The small tables of a source, which are read whole: schedules, dependencies, holidays, entities, and warnings."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
from sqlalchemy import text

from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.schedules.calendars import FORGET, NONE
from dbml.schedules.deadlines import Deadline, store_deadlines
from dbml.schedules.store import Schedule, add_processes, listed, store_schedules
from dbml.sources.files.text import TextTable, table_batches, value_text
from dbml.sources.kind import Loading
from dbml.sources.live.airflow_dags import Rows, read_dags
from dbml.sources.live.definition import Attachment
from dbml.sources.live.step_links import store_mapped_steps, store_steps
from dbml.sources.load import KINDS
from dbml.sources.options import LoadOptions
from dbml.sources.presets.links import store_process_links
from dbml.sources.reports import SourceReport
from dbml.sources.schedule_kinds import MOST_ROWS
from dbml.times import find_zone, now_ms

__all__ = ["MOST_ROWS", "Lists", "read_lists", "read_warnings", "store_lists"]

DAGS_AT_ONCE = 50

# What a preset's rows must have besides the process.
NEEDED = {
    "schedules": ["calendar"],
    "dependencies": ["depends_on"],
    "deadlines": ["deadline"],
    "steps": ["activity", "depends_on"],
}
# What comes with a preset's list, from Airflow's serialized DAGs.
FROM_DAGS = {"schedules": ("schedules", "deadlines"), "dependencies": ("dependencies", "steps")}


class Lists(NamedTuple):
    content_hash: str
    # By kind, as text. None if they are as they were stored.
    tables: dict[str, pa.Table] | None
    warnings: list[str]


def read_lists(session: Session, attachment: Attachment, stored_hash: str | None = None) -> Lists:
    """Serialized DAGs are large, so they are read only when the other lists show a change."""
    found = {kind: _read(session, kind, select) for kind, select in attachment.lists.items() if kind != "dags"}
    content_hash = hashlib.sha256(json.dumps(found).encode()).hexdigest()
    warnings = next(iter(found.pop("warnings", {}).values()), [])
    select = attachment.lists.get("dags")
    if content_hash == stored_hash and (not select or "schedules" in found):
        return Lists(content_hash, None, warnings)
    tables = {
        kind: pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})
        for kind, columns in found.items()
    }
    if select:
        asset_links = tables["dependencies"].to_pylist() if "dependencies" in tables else []
        with session.connection.execute(text(select).execution_options(yield_per=DAGS_AT_ONCE)) as rows:
            read = read_dags(rows, asset_links, attachment.timezone or "UTC")
        tables = {kind: pa.Table.from_pylist(read[kind]) for given in tables for kind in FROM_DAGS[given]}
    return Lists(content_hash, tables, warnings)


def read_warnings(session: Session, select: str) -> list[str]:
    return next(iter(_read(session, "warnings", select).values()))


def _read(session: Session, kind: str, select: str) -> dict[str, list[str]]:
    result = session.connection.execute(text(select))
    names, rows = list(result.keys()), sorted([value_text(value).strip() for value in row] for row in result)
    if len(rows) > MOST_ROWS:
        raise DbmlError(f"There are over {MOST_ROWS:,} rows of {kind}, which is the limit. Check --kind.")
    return {name: [row[number] for row in rows] for number, name in enumerate(names)}


def store_lists(
    session: Session, attachment: Attachment, source_key: int, lists: Lists, report: SourceReport, is_dry_run: bool
) -> None:
    """Inside a writing transaction. Lists that have not changed cost nothing."""
    (stored,) = session.rows("attach/registry#lists", source_key=source_key)
    # The processes named last time, so that one that has left the source stops being due; and their mapped steps.
    named: dict[str, Any] = json.loads(stored.options or "{}")
    for kind, table in (lists.tables or {}).items():
        if not attachment.is_preset:
            _store_table(session, attachment, source_key, kind, table, report, is_dry_run)
            continue
        rows = _complete_rows(kind, table)
        gone = set(named.get(kind, ())) - {row["process"] for row in rows}
        if kind == "schedules":
            # Forgetting again would also undo what has been inferred since.
            left = [row for row in rows if row["calendar"] == FORGET and row["process"] in named.get(kind, ())]
            rows = [row for row in rows if row["calendar"] != FORGET]
            _store_schedules(session, rows + left, gone, attachment.timezone, report)
        elif kind == "deadlines":
            _store_deadlines(session, rows, gone, report)
        elif kind == "steps":
            named["mapped"], named["copy_count"] = store_steps(session, rows, gone), None
            report.notes += [f"Dependencies between steps: {len(rows):,}."] * bool(rows)
        else:
            _store_dependencies(session, rows, gone, report)
        named[kind] = sorted({row["process"] for row in rows})
    if named.get("mapped"):
        named["copy_count"] = store_mapped_steps(session, named["mapped"], named["copy_count"])
    content_hash = stored.content_hash if lists.tables is None else lists.content_hash
    if (content_hash, options := json.dumps(named)) != tuple(stored):
        session.run("attach/registry#set_lists", source_key=source_key, content_hash=content_hash, options=options)


def _complete_rows(kind: str, table: pa.Table) -> Rows:
    names, needed = [name.lower() for name in table.column_names], {"process", *NEEDED[kind]}
    if names and (missing := needed - set(names)):
        raise DbmlError(f"The preset's {kind} have no column {min(missing)}. Add it to the select.")
    return [row for row in table.rename_columns(names).to_pylist() if all(row[column] for column in needed)]


def _store_table(
    session: Session,
    attachment: Attachment,
    source_key: int,
    kind: str,
    rows: pa.Table,
    report: SourceReport,
    is_dry_run: bool,
) -> None:
    """A user's own table is stored as `load` would store its export."""
    options = LoadOptions(
        kind,
        attachment.columns,
        attachment.process,
        attachment.timezone,
        date_order=attachment.date_order,
        decimal=attachment.decimal,
    )
    zone = find_zone(attachment.timezone) if attachment.timezone else stored_zone(session)
    table = TextTable("a table", table_batches(rows))
    if kind == "entities":
        # A retired entity keeps its attributes: their absence would tell a model which entities were to fail.
        session.run("attach/registry#clear_rejections", source_key=source_key)
    else:
        KINDS[kind].remove(session, source_key)
    KINDS[kind].store(Loading(session, source_key, table, options, zone, None, tuple, report, is_dry_run, now_ms()))


def _store_schedules(
    session: Session, rows: Rows, gone: Iterable[str], timezone: str | None, report: SourceReport
) -> None:
    by_process = defaultdict(list)
    for row in rows:
        by_process[row["process"]].append(row)
    schedules, skipped = [], []
    for process, (first, *others) in by_process.items():
        calendar = "; ".join(row["calendar"] for row in (first, *others))
        zone = first.get("timezone") or timezone
        try:
            schedules.append(Schedule(process, calendar, first.get("deadline"), zone, first.get("waits_for_file")))
        except DbmlError:
            skipped.append(process)
    store_schedules(session, [*schedules, *(Schedule(process, NONE) for process in gone)], origin="preset")
    zones = ", ".join(sorted({schedule.timezone or "the database's zone" for schedule in schedules}))
    report.notes.append(f"Schedules: {len(schedules):,}{f', in {zones}' * bool(zones)}.")
    if skipped:
        report.notes.append(f"These schedules are no calendar that dbml reads, and are left out: {listed(skipped)}.")


def _store_deadlines(session: Session, rows: Rows, gone: Iterable[str], report: SourceReport) -> None:
    deadlines = []
    for row in rows:
        with suppress(DbmlError):
            deadlines.append(Deadline(row["process"], row["deadline"]))
    report.notes += [f"Deadlines: {len(deadlines):,}."] * bool(deadlines)
    add_processes(session, [deadline.process for deadline in deadlines])
    store_deadlines(session, [*deadlines, *(Deadline(process, None) for process in gone)], origin="preset")


def _store_dependencies(session: Session, rows: Rows, gone: Iterable[str], report: SourceReport) -> None:
    parents: dict[str, list[str]] = {process: [] for process in gone}
    for row in rows:
        parents.setdefault(row["process"], []).append(row["depends_on"])
    if left_out := store_process_links(session, parents):
        report.notes.append(left_out)
        logging.getLogger("dbml").warning("%s: %s", report.name, report.notes[-1])
    else:
        report.notes.append(f"Dependencies: {len(rows):,}.")
