"""Loads `--kind schedules`, `dependencies`, `deadlines` and `holidays`.

One bad row refuses the file: half a plan would mislead.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.schedules.calendars import FORGET, tidy_calendar
from dbml.schedules.deadlines import Deadline, store_deadlines
from dbml.schedules.runs import update_runs
from dbml.schedules.store import Schedule, add_processes, listed, store_dependencies, store_schedules
from dbml.sources.columns import EVENT_ALIASES, Aliases, known_names, match_columns
from dbml.sources.dates import LONGEST_DATE
from dbml.sources.files.text import TextBatch
from dbml.sources.kind import Kind, Loading
from dbml.sources.reports import LoadReport
from dbml.sources.times import NO_TIME, TimeReader
from dbml.times import DAY_MS, find_zone, from_ms

MOST_ROWS = 200_000
PROCESS = [*EVENT_ALIASES["process"], "job job_name name"]
SCHEDULE_ALIASES: Aliases = {
    "process": PROCESS,
    "calendar": ["cron schedule cron_expression schedule_interval"],
    "deadline": ["sla due_by due"],
    "timezone": ["tz zone"],
    "waits_for_file": ["wait_for_file file"],
}
DEPENDENCY_ALIASES: Aliases = {
    "process": [*PROCESS, "child downstream successor"],
    "depends_on": ["waits_for parent upstream predecessor dependency"],
}
DEADLINE_ALIASES: Aliases = {
    "process": PROCESS,
    "deadline": SCHEDULE_ALIASES["deadline"],
    "activity": ["activity_name step step_name task task_name task_id", "job job_name"],
    "timezone": SCHEDULE_ALIASES["timezone"],
}
HOLIDAY_ALIASES: Aliases = {"holiday_date": ["date day", "holiday holidays"]}
TYPICAL_CELLS = {
    "deadline": r"(?i)^(\d\d?:\d\d(:\d\d)?( ?[AP]M)?|\+\d\w+)$",
    "timezone": r"^(UTC|(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)/\S+)$",
}
SPREADSHEET_DATE = re.compile(r"(?!\d{4}-|workday|every)[^*]*\d:\d\d(:\d\d)?( ?[AP]M)?|\d{5}([.,]\d+)?", re.IGNORECASE)
# What exports write for an empty cell.
NOTHING = re.compile(r"null|\\n|n/a|nan|-", re.IGNORECASE)


def _rows(loading: Loading, aliases: Aliases, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's position, and its fields that are not empty."""
    report, process = loading.report, loading.options.process
    required = [field for field in required if not (field == "process" and process)]
    for batch in loading.table.batches:
        fields = match_columns(batch.cells.column_names, aliases, loading.options.columns, required)
        report.fields = fields.described()
        report.row_count += len(batch.positions)
        if report.row_count > MOST_ROWS:
            raise DbmlError(f"it has over {MOST_ROWS:,} rows, which is the limit for this kind. Check --kind.")
        if batch.malformed:
            position, text = batch.malformed[0]
            raise DbmlError(f"row {position} does not fit the header ({text[:200]}). Quote any cell with a comma.")
        if unused := [
            name for name in fields.unused(batch.cells.column_names) if batch.column(name).is_valid().true_count
        ]:
            _refuse_lost_fields(batch, unused, aliases.keys() - fields.columns.keys() - loading.options.columns.keys())
            note = f"Columns that were not used: {listed(unused)}. The fields are {', '.join(aliases)}."
            report.notes += [note] * (note not in report.notes)
        columns = {field: fields.read(batch, field).to_pylist() for field in fields.columns}
        for index, position in enumerate(batch.positions.tolist()):
            row = {field: cells[index] for field, cells in columns.items() if cells[index] is not None}
            yield position, row | ({"process": process} if process and "process" in aliases else {})


def _refuse_lost_fields(batch: TextBatch, unused: list[str], missing: Collection[str]) -> None:
    """A run whose deadline is under an unknown header would never be late."""
    for field in TYPICAL_CELLS.keys() & set(missing):
        for name in unused:
            if pc.all(pc.match_substring_regex(batch.column(name), TYPICAL_CELLS[field])).as_py():
                raise DbmlError(f"{name} may be the {field}. Give --map '{field}={name}', or --map {field}= if not.")


def _require(row: dict[str, str], position: int, *fields: str) -> None:
    if missing := [field for field in fields if field not in row]:
        raise DbmlError(f"row {position} has no {missing[0]}. Fill it in, or delete the row.")


def _store_schedules(loading: Loading) -> None:
    schedules: dict[str, Schedule] = {}
    as_known, dates = _spelling(loading.session), TimeReader(find_zone("UTC"), loading.options.date_order)
    for position, row in _rows(loading, SCHEDULE_ALIASES, ["process", "calendar"]):
        _require(row, position, "process", "calendar")
        process = as_known(row.pop("process"))
        given = {field: text for field, text in row.items() if field == "calendar" or not NOTHING.fullmatch(text)}
        try:
            given["calendar"] = _with_iso_date(given["calendar"], dates)
            schedule = Schedule(process, **{"timezone": loading.options.timezone, **given})  # type: ignore[arg-type]
            schedules[process] = _joined(schedules.get(process, schedule), schedule)
        except DbmlError as error:
            raise DbmlError(f"row {position} ({process[:100]}): {error}") from None
    store_schedules(loading.session, schedules.values())
    _supersede(loading)
    without_cases = set(loading.session.result("schedules/rules#processes_without_cases").scalars())
    new = [name for name, schedule in schedules.items() if name in without_cases and schedule.calendar != FORGET]
    if new and not loading.is_dry_run:
        loading.report.notes.append(f"Not in the log yet, so their finish times are unknown: {listed(new)}.")
    if any(schedule.timezone is None for schedule in schedules.values()):
        loading.report.assumed_timezone = loading.zone.key
        loading.report.notes.append(f"Schedules without a timezone follow the database's, {loading.zone.key}.")


def _spelling(session: Session) -> Callable[[str], str]:
    """Gives a name as the log has it. The same accent can be stored in two ways."""
    known = add_processes(session, [])
    composed = {unicodedata.normalize("NFC", name): name for name in known}
    return lambda name: name if name in known else composed.get(unicodedata.normalize("NFC", name), name)


def _with_iso_date(calendar: str, dates: TimeReader) -> str:
    """A spreadsheet rewrites a cell that holds a single date in its own fashion."""
    if (
        len(calendar) < LONGEST_DATE
        and SPREADSHEET_DATE.fullmatch(calendar)
        and (ms := dates.read(pa.array([calendar])).ms[0]) != NO_TIME
    ):
        return f"{from_ms(ms + 500):%Y-%m-%d %H:%M}"
    return calendar


def _check_fit(session: Session, _: list[int], report: LoadReport) -> None:
    update_runs(session)
    if misfits := list(session.result("schedules/runs#misfits").scalars()):
        report.notes.append(
            f"Most cases of these processes do not start soon after a scheduled time: {listed(misfits)}. Check the "
            "calendar and timezone. To correct past runs too, load the calendar `forget` first."
        )


def _joined(first: Schedule, second: Schedule) -> Schedule:
    """A process may have a row for each of its calendars."""
    if vars(first) | {"calendar": ""} != vars(second) | {"calendar": ""}:
        raise DbmlError("An earlier row gives this process another deadline, timezone or file. Keep one of them.")
    parts = dict.fromkeys(tidy_calendar(f"{first.calendar}; {second.calendar}").split("; "))
    return Schedule(**{**vars(first), "calendar": "; ".join(parts)})


def _store_dependencies(loading: Loading) -> None:
    session = loading.session
    known, as_known = add_processes(session, []), _spelling(session)
    parents: dict[str, set[str]] = defaultdict(set)
    for position, row in _rows(loading, DEPENDENCY_ALIASES, ["process", "depends_on"]):
        _require(row, position, "process")
        cell = as_known(row.get("depends_on", ""))
        # A cell is a list, unless a process really has that name.
        names = [cell] if cell in known else [] if NOTHING.fullmatch(cell) else re.split(r"[,;|\n]", cell)
        parents[as_known(row["process"])].update(as_known(name.strip()) for name in names if name.strip())
    forgotten = {child: None for child, names in parents.items() if names == {FORGET} and FORGET not in known}
    if loading.is_dry_run:
        add_processes(session, [name for child, names in parents.items() for name in (child, *names)])
        loading.report.notes.append("A dry run checks for cycles within the file, but not that the processes exist.")
    if dropped := store_dependencies(session, {**parents, **forgotten}):
        pairs = [f"{child} on {parent}" for child, parent in dropped]
        loading.report.notes.append(f"It replaces what these processes wait for, and so drops: {listed(pairs)}.")
    _supersede(loading)


def _store_deadlines(loading: Loading) -> None:
    deadlines: dict[tuple[str, str | None], Deadline] = {}
    as_known = _spelling(loading.session)
    for position, row in _rows(loading, DEADLINE_ALIASES, ["process", "deadline"]):
        _require(row, position, "process")
        process = as_known(row.pop("process"))
        given = {field: text for field, text in row.items() if not NOTHING.fullmatch(text)}
        if loading.report.fields.get("activity") == loading.report.fields.get("process"):
            # A job is a step beside a process, and else the process itself.
            given.pop("activity", None)
        try:
            zone = given.get("timezone", loading.options.timezone)
            deadline = Deadline(process, given.get("deadline"), given.get("activity"), zone)
            if deadlines.setdefault((process, deadline.activity), deadline) != deadline:
                raise DbmlError("An earlier row gives it another deadline. Keep one, or name each row's activity.")
        except DbmlError as error:
            raise DbmlError(f"row {position} ({process[:100]}): {error}") from None
    if loading.is_dry_run:
        loading.report.notes.append("A dry run does not check that the processes and their steps exist.")
        return
    store_deadlines(loading.session, deadlines.values())
    _supersede(loading)
    if any(deadline.timezone is None for deadline in deadlines.values()):
        loading.report.assumed_timezone = loading.zone.key
        note = f"Deadlines without a timezone follow their schedule's, or else the database's, {loading.zone.key}."
        loading.report.notes.append(note)


def _store_holidays(loading: Loading) -> None:
    rows = list(_rows(loading, HOLIDAY_ALIASES, ["holiday_date"]))
    for position, row in rows:
        _require(row, position, "holiday_date")
    # A holiday is a date on the wall, whatever zone its cell names.
    texts = [re.sub(r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$", "", row["holiday_date"]) for _, row in rows]
    reader = TimeReader(find_zone("UTC"), loading.options.date_order)
    read_ms = reader.read(pa.array(texts, pa.string())).ms.tolist()
    for (position, _), text, ms in zip(rows, texts, read_ms, strict=True):
        if ms == NO_TIME:
            raise DbmlError(f"row {position}: cannot read the date {text[:80]!r}. Write it like 2024-12-25.")
    loading.report.notes += [note for note in reader.notes() if note.startswith("Dates")]
    days = [{"holiday_day": day, "source_key": loading.source_key} for day in {ms // DAY_MS for ms in read_ms}]
    loading.session.run_each("schedules/rules#add_holiday", days)
    loading.session.run("schedules/rules#replan_workdays")


def _remove_holidays(session: Session, source_key: int) -> None:
    session.run("schedules/rules#remove_holidays", source_key=source_key)


def _supersede(loading: Loading) -> None:
    loading.session.run("schedules/rules#supersede_sources", kind=loading.options.kind, source_key=loading.source_key)


SCHEDULE_KINDS = {
    # Storing these three replaces, so there is nothing to remove first.
    "schedules": Kind(known_names(SCHEDULE_ALIASES), _store_schedules, lambda *_: None, _check_fit),
    "dependencies": Kind(known_names(DEPENDENCY_ALIASES), _store_dependencies, lambda *_: None),
    "deadlines": Kind(known_names(DEADLINE_ALIASES), _store_deadlines, lambda *_: None),
    "holidays": Kind(known_names(HOLIDAY_ALIASES), _store_holidays, _remove_holidays),
}
