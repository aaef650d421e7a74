"""The small tables of a source, which are read whole: schedules, dependencies, holidays, entities, and warnings."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pyarrow as pa
from sqlalchemy import text

from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.schedules.store import Schedule, add_processes, listed, store_dependencies, store_schedules
from dbml.sources.files.text import TextTable, table_batches, value_text
from dbml.sources.kind import Loading
from dbml.sources.live.definition import Attachment
from dbml.sources.load import KINDS
from dbml.sources.options import LoadOptions
from dbml.sources.reports import SourceReport
from dbml.sources.schedule_kinds import MOST_ROWS
from dbml.times import find_zone, now_ms

__all__ = ["MOST_ROWS", "Lists", "read_lists", "store_lists", "warnings_in"]

# Kind to its columns, as text.
Lists = dict[str, dict[str, list[str]]]
NO_RUNS = "none"


def read_lists(session: Session, selects: Mapping[str, str]) -> Lists:
    lists: Lists = {}
    for kind, select in selects.items():
        result = session.connection.execute(text(select))
        names, rows = list(result.keys()), sorted([value_text(value).strip() for value in row] for row in result)
        if len(rows) > MOST_ROWS:
            raise DbmlError(f"There are over {MOST_ROWS:,} rows of {kind}, which is the limit. Check --kind.")
        lists[kind] = {name: [row[number] for row in rows] for number, name in enumerate(names)}
    return lists


def warnings_in(lists: Lists) -> list[str]:
    return next(iter(lists.get("warnings", {}).values()), [])


def store_lists(
    session: Session, attachment: Attachment, source_key: int, lists: Lists, report: SourceReport, is_dry_run: bool
) -> None:
    """Inside a writing transaction. Lists that have not changed cost nothing."""
    content_hash = hashlib.sha256(json.dumps(lists).encode()).hexdigest()
    (stored,) = session.rows("attach/registry#lists", source_key=source_key)
    if content_hash == stored.content_hash:
        return
    # The processes named last time, so that one that has left the source stops being due.
    named: dict[str, list[str]] = json.loads(stored.options or "{}")
    for kind, columns in lists.items():
        if kind == "warnings":
            continue
        if not attachment.is_preset:
            _store_table(session, attachment, source_key, kind, columns, report, is_dry_run)
            continue
        rows = [dict(zip(map(str.lower, columns), row, strict=True)) for row in zip(*columns.values(), strict=True)]
        needed = {"process", "calendar" if kind == "schedules" else "depends_on"}
        if missing := needed - set(map(str.lower, columns)):
            raise DbmlError(f"The preset's {kind} have no column {min(missing)}. Add it to the select.")
        rows = [row for row in rows if all(row[column] for column in needed)]
        gone = set(named.get(kind, ())) - {row["process"] for row in rows}
        if kind == "schedules":
            _store_schedules(session, rows, gone, attachment.timezone, report)
        else:
            _store_dependencies(session, rows, gone, report)
        named[kind] = sorted({row["process"] for row in rows})
    session.run(
        "attach/registry#set_lists", source_key=source_key, content_hash=content_hash, options=json.dumps(named)
    )


def _store_table(
    session: Session,
    attachment: Attachment,
    source_key: int,
    kind: str,
    columns: dict[str, list[str]],
    report: SourceReport,
    is_dry_run: bool,
) -> None:
    """A user's own table is stored as `load` would store its export."""
    rows = pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})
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
    session: Session, rows: list[dict[str, str]], gone: Iterable[str], timezone: str | None, report: SourceReport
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
    store_schedules(session, [*schedules, *(Schedule(process, NO_RUNS) for process in gone)], origin="preset")
    zones = ", ".join(sorted({schedule.timezone or "the database's zone" for schedule in schedules}))
    report.notes.append(f"Schedules: {len(schedules):,}{f', in {zones}' * bool(zones)}.")
    if skipped:
        report.notes.append(f"These schedules are no calendar that dbml reads, and are left out: {listed(skipped)}.")


def _store_dependencies(
    session: Session, rows: list[dict[str, str]], gone: Iterable[str], report: SourceReport
) -> None:
    parents: dict[str, list[str]] = {process: [] for process in gone}
    for row in rows:
        parents.setdefault(row["process"], []).append(row["depends_on"])
    add_processes(session, [name for child, names in parents.items() for name in (child, *names)])
    try:
        store_dependencies(session, parents, origin="preset")
    except DbmlError as error:
        # Schedulers allow cycles that a forecast cannot follow. The log and the schedules are still of use.
        report.notes.append(f"The dependencies are left out. {error}")
        logging.getLogger("dbml").warning("%s: %s", report.name, report.notes[-1])
    else:
        report.notes.append(f"Dependencies: {len(rows):,}.")
