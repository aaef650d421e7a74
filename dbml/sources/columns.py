"""Works out which column holds which field."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.durations import UNIT_MS, unit_in_header
from dbml.sources.files.header import plain_name
from dbml.sources.files.text import TextBatch

# Field to other names for it, in groups. A name from an earlier group wins; two from one group are ambiguous.
Aliases = Mapping[str, Sequence[str]]

# A step's own status wins over its run's.
NAMED_STATUSES = ["step_status task_status", "job_status", "run_status execution_status"]
EVENT_ALIASES: Aliases = {
    "process": ["process_name process_id pipeline pipeline_name chain chain_name dag dag_id workflow workflow_name"],
    "case_id": ["case:concept:name", "case run_id run execution_id instance_id trace_id batch_id build_id"],
    "activity": ["concept:name", "activity_name step step_name task task_name task_id job job_name"],
    "occurred_at": ["time:timestamp", "timestamp event_time event_timestamp logged_at datetime ts", "time date"],
    "event_type": ["lifecycle:transition", "lifecycle transition", "status state", *NAMED_STATUSES, "event"],
    "row_count": ["rows num_rows rows_processed record_count"],
}
DURATION_WORDS = (
    "duration dur elapsed elapsed_time time_elapsed time_taken took runtime running_time execution_time exec_time "
    "processing_time total_time wall_time run_duration job_duration step_duration task_duration execution_duration"
)
DURATION_NAMES = {
    plain_name(word + unit)
    for word in DURATION_WORDS.split()
    for unit in ("", *UNIT_MS, *(f"in{unit}" for unit in UNIT_MS))
} | {"seconds", "secs", "minutes", "mins", "millis", "milliseconds"}
DURATION_NAMES |= {unit + word for unit in UNIT_MS for word in ("taken", "elapsed")}
STEP_ALIASES: Aliases = {
    **{field: EVENT_ALIASES[field] for field in ("process", "case_id", "activity")},
    "started_at": [
        "start_timestamp start_time start_datetime start_at started start begin_time",
        "start_date start_dt start_ts",
    ],
    "ended_at": [
        "end_timestamp end_time end_datetime end_at ended end finished_at finish_time finished completed_at "
        "complete_timestamp complete_time time:timestamp",
        "end_date end_dt end_ts finish_date stop_time stopped_at",
    ],
    "duration": [" ".join(sorted(DURATION_NAMES))],
    "status": ["state result outcome conclusion", "event_type", *NAMED_STATUSES],
    "row_count": EVENT_ALIASES["row_count"],
}
# Exports that split a time into two columns.
SPLIT_TIMES = {
    "occurred_at": ("date", "time"),
    "started_at": ("startdate", "starttime"),
    "ended_at": ("enddate", "endtime"),
}
XES_NAMES = {"case:concept:name", "concept:name", "time:timestamp", "lifecycle:transition", "start_timestamp"}
SHOWN_COLUMNS = 30


@dataclass(frozen=True)
class Fields:
    """The column, or the columns to join, for each field that was found."""

    columns: Mapping[str, tuple[str, ...]]
    # Of a duration that is a bare number, as its header or --map states it.
    duration_unit: str | None = None

    def __contains__(self, field: str) -> bool:
        return field in self.columns

    @property
    def are_steps(self) -> bool:
        """Whether a log's rows are step attempts. If not, they are events."""
        return "occurred_at" not in self.columns

    @property
    def status_field(self) -> str:
        return "status" if self.are_steps else "event_type"

    def header(self, field: str) -> str:
        return "+".join(self.columns.get(field, ()))

    def read(self, batch: TextBatch, field: str) -> pa.Array:
        parts = [batch.column(name) for name in self.columns.get(field, ("",))]
        return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, " ")

    def unused(self, names: Sequence[str]) -> list[str]:
        used = {name for parts in self.columns.values() for name in parts}
        return [name for name in names if name not in used]

    def described(self) -> dict[str, str]:
        """As --map takes them."""
        units = {"duration": f":{self.duration_unit}"} if self.duration_unit else {}
        return {field: self.header(field) + units.get(field, "") for field in self.columns}


def known_names(*aliases: Aliases) -> set[str]:
    """Every name by which a header can be recognised."""
    return {name for table in aliases for field, groups in table.items() for name in " ".join([field, *groups]).split()}


def match_columns(
    names: Sequence[str], aliases: Aliases, mapped: Mapping[str, str], required: Collection[str] = ()
) -> Fields:
    """Find each field of `aliases` among `names`. `mapped` is the user's --map, which wins."""
    if unknown := [field for field in mapped if field not in aliases]:
        raise DbmlError(f"--map names {unknown[0]}, which is not a field here. The fields are {', '.join(aliases)}.")
    found = {field: _mapped_columns(field, column, names) for field, column in mapped.items() if column}
    free = Fields(found).unused(names)
    for field, groups in aliases.items():
        if field not in mapped and (parts := _find(field, groups, free)):
            found[field] = parts
    fields = Fields({field: found[field] for field in aliases if field in found})
    if missing := [field for field in required if field not in found]:
        maps = " ".join(f"--map {field}=COLUMN" for field in missing)
        problem = f"no column for {' or '.join(missing)} (found: {_listed(names)}). Name it with {maps}."
        if aliases is EVENT_ALIASES and "occurred_at" in missing:
            problem += " If a row has both a start and an end, map started_at and ended_at instead of occurred_at."
        raise DbmlError(problem)
    return fields


def match_event_columns(names: Sequence[str], mapped: Mapping[str, str], is_xes: bool = False) -> Fields:
    """The fields of a log, by its headers alone."""
    if is_xes and {"case:concept:name", "time:timestamp"} <= set(names):
        # XES fixes its names, so a key such as "status" or "task" is only an attribute.
        chosen = {name for field, column in mapped.items() if column for name in _mapped_columns(field, column, names)}
        names = [name for name in names if name in XES_NAMES or name in chosen]
    if _has_step_rows(names, mapped):
        return _match_step_columns(names, _renamed(mapped, "event_type", "status"))
    return match_columns(names, EVENT_ALIASES, _renamed(mapped, "status", "event_type"), ["case_id", "occurred_at"])


def _match_step_columns(names: Sequence[str], mapped: dict[str, str]) -> Fields:
    column, _, unit = mapped.get("duration", "").rpartition(":")
    if unit := unit if column and unit in UNIT_MS else "":
        mapped["duration"] = column
    # Beside a start and an end, a duration is only an attribute.
    fields = match_columns(names, STEP_ALIASES, {"duration": ""} | mapped)
    if "started_at" not in fields or "ended_at" not in fields:
        fields = match_columns(names, STEP_ALIASES, mapped)
        if "duration" not in fields or "ended_at" not in fields:
            fields = match_columns(names, STEP_ALIASES, mapped, ["started_at"])
    fields = replace(fields, duration_unit=unit or unit_in_header(fields.header("duration")))
    if not ("case_id" in fields or "process" in fields or "process" in mapped) and "activity" in fields:
        # A list of whole runs names the job that ran, and that job is the process.
        return replace(fields, columns={"process": fields.columns["activity"], **fields.columns})
    return fields


def missing_field_notes(fields: Fields) -> list[str]:
    """What follows for step rows from a field that was not found, perhaps under a name that only --map can give."""
    effects = {
        "case_id": "each row is a whole case",
        **({} if "duration" in fields else {"ended_at": "no step has a length"}),
        "status": "every step that ended is a success",
    }
    return [
        f"No column is {field}, so {effect}. If one is, add --map {field}=COLUMN."
        for field, effect in effects.items()
        if fields.are_steps and field not in fields
    ]


def _has_step_rows(names: Sequence[str], mapped: Mapping[str, str]) -> bool:
    plain = {plain_name(name) for name in names}

    def has(field: str, groups: Sequence[str]) -> bool:
        return any(plain_name(name) in plain for name in known_names({field: groups}))

    if any(map(mapped.get, ("occurred_at", "started_at", "ended_at", "duration"))):
        return not mapped.get("occurred_at")
    if has("occurred_at", ["lifecycle:transition"]):
        return False
    has_end = has("ended_at", STEP_ALIASES["ended_at"])
    has_moment = has("occurred_at", EVENT_ALIASES["occurred_at"][:2])
    has_duration = bool(plain & DURATION_NAMES)
    if has("started_at", STEP_ALIASES["started_at"]):
        return has_end or has_duration or not has_moment
    return has_end and has_duration and not has_moment


def _renamed(mapped: Mapping[str, str], old: str, new: str) -> dict[str, str]:
    return {new if field == old else field: column for field, column in mapped.items()}


def _find(field: str, groups: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    by_plain = {plain_name(name): name for name in names}
    split = SPLIT_TIMES.get(field, ())
    # Beside an XES name such as concept:name, a column called "Activity" is only an attribute.
    for group in sorted((field, *groups), key=lambda group: not re.fullmatch(r"\S+:\S+", group)):
        wanted = {plain_name(alias) for alias in group.split()}
        matches = [name for name in names if plain_name(name) in wanted]
        if matches and plain_name(matches[0]) in split and all(part in by_plain for part in split):
            return tuple(by_plain[part] for part in split)
        if len(matches) > 1:
            raise DbmlError(f"{field} could be {' or '.join(matches)}. Choose with --map {field}=COLUMN.")
        if matches:
            return (matches[0],)
    return ()


def _mapped_columns(field: str, column: str, names: Sequence[str]) -> tuple[str, ...]:
    def find(wanted: str) -> str | None:
        matches = [name for name in names if name == wanted] or [
            n for n in names if plain_name(n) == plain_name(wanted)
        ]
        return matches[0] if len(matches) == 1 else None

    for wanted in ([column], column.split("+")):
        if len(parts := tuple(filter(None, map(find, wanted)))) == len(wanted):
            return parts
    raise DbmlError(f"--map {field}={column} matches no single column (found: {_listed(names)}). Name one of these.")


def _listed(names: Sequence[str]) -> str:
    shown = [name[:60] for name in names[:SHOWN_COLUMNS]]
    return ", ".join(shown + ["..."] * (len(names) > SHOWN_COLUMNS)) or "none"
