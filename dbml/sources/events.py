"""Text batches to events and rejections. Nothing here touches a database."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.ddl import NAME_LENGTH
from dbml.sources import shapes
from dbml.sources.attributes import attribute_names, attributes_json, fingerprints
from dbml.sources.columns import Fields, match_event_columns, missing_field_notes
from dbml.sources.files.header import plain_name
from dbml.sources.files.text import NO_TEXT, Flags, Integers, TextBatch, flags, text_bytes, without_null_words
from dbml.sources.numbers import read_counts, with_decimal_points
from dbml.sources.options import LoadOptions
from dbml.sources.rejections import NO_REJECTIONS, reject
from dbml.sources.repeated_hour import RepeatedHour
from dbml.sources.statuses import EMPTY, PROGRESS, SKIPPED, START, UNKNOWN, StatusReader
from dbml.sources.times import NO_TIME, TimeReader, Times

TIME_FIELDS = ("occurred_at", "started_at", "ended_at")


class EventBatch(NamedTuple):
    # position, process, case_id, activity, occurred_ms, event_type, row_count, fingerprint, attributes
    events: pa.Table
    # position, reason, raw_text
    rejections: pa.Table


class EventReader:
    """Reads one source. Afterwards, `fields`, `statuses`, `attributes` and `notes()` say how it was understood.

    `default_process` is for a source that names none, and `decimal` is the mark that its format suggests.
    `read_again` gives the source's batches once more, for when early dates do not settle day and month.
    """

    def __init__(
        self,
        options: LoadOptions,
        zone: ZoneInfo,
        event_types: Mapping[str, str],
        default_process: str,
        decimal: str | None = ".",
        read_again: Callable[[], Iterable[TextBatch]] = tuple,
    ) -> None:
        self.options, self.default_process, self.read_again = options, default_process, read_again
        self.decimal = options.decimal or decimal
        self.statuses = StatusReader(event_types)
        self.times = TimeReader(zone, options.date_order, self._time_cells)
        self.repeated_hour = RepeatedHour()
        self.case_namer = shapes.CaseNamer()
        self.names: list[str] = []
        self.fields = Fields({})
        self.other_status: str | None = None
        self.attributes: set[str] = set()
        self.row_count = 0
        self.oddities: Counter[str] = Counter()

    def read(self, batches: Iterable[TextBatch]) -> Iterator[EventBatch]:
        for batch in batches:
            self._match_columns(batch)
            self.row_count += len(batch.positions) + len(batch.malformed)
            rows, rejections = self._understand(batch)
            yield EventBatch(self._events(self.repeated_hour.pass_certain(rows)), rejections)
        if (rows := self.repeated_hour.settled()) is not None:
            yield EventBatch(self._events(rows), NO_REJECTIONS)

    def has_process(self, first_batch: TextBatch) -> bool:
        self._match_columns(first_batch)
        return "process" in self.fields

    def notes(self) -> list[str]:
        notes = missing_field_notes(self.fields)
        if self.other_status:
            notes.append(
                f"The column {self.other_status} does not hold known statuses, so it is only an attribute, and every "
                "event is a complete. If it says how steps ended, give each value a --status TEXT=MEANING."
            )
        notes += [f"{oddity}: {count:,}." for oddity, count in self.oddities.items() if count]
        return notes + self.times.notes() + self.repeated_hour.notes()

    def _match_columns(self, batch: TextBatch) -> None:
        """In JSON and XES, a later batch may bring new columns. What was matched stays."""
        new = [name for name in batch.cells.column_names if name not in self.names]
        if not new and self.fields.columns:
            return
        self.names += new
        mapped = {**self.fields.described(), **self.options.columns}
        if self.options.process:
            mapped["process"] = ""
        fields = match_event_columns(self.names, mapped, is_xes=batch.repeats is not None)
        if self._is_other_status(fields, batch, mapped):
            self.other_status = fields.described()["event_type"]
        if self.other_status:
            fields = Fields({field: parts for field, parts in fields.columns.items() if field != "event_type"})
        self.fields = fields

    def _is_other_status(self, fields: Fields, batch: TextBatch, mapped: Mapping[str, str]) -> bool:
        """In event rows, a column called status may be about something else, such as an order or a request."""
        name = plain_name(fields.described().get("event_type", ""))
        if not name.endswith(("status", "state", "event")):
            return False
        spellings = fields.read(batch, "event_type").drop_null().unique().to_pylist()
        is_chosen = "event_type" in mapped or "status" in mapped
        # A column called event often names activities, one of which may be "start".
        are_enough_known = all if name == "event" else any
        return bool(spellings) and not is_chosen and not are_enough_known(map(self.statuses.meaning, spellings))

    def _understand(self, batch: TextBatch) -> tuple[pa.Table, pa.Table]:
        is_step = "started_at" in self.fields
        size = len(batch.positions)
        process = composed(self.fields.read(batch, "process"))
        if "process" not in self.fields:
            process = pa.repeat(self.options.process or self.default_process, size)
        case_id, activity = self.fields.read(batch, "case_id"), composed(self.fields.read(batch, "activity"))
        if is_step and ("activity" not in self.fields or "case_id" not in self.fields):
            activity = pc.coalesce(activity, process)
        status_texts = self.fields.read(batch, "status" if is_step else "event_type")
        status = self.statuses.read(status_texts)
        start = self.times.read(self.fields.read(batch, "started_at" if is_step else "occurred_at"))
        end = self.times.read(self.fields.read(batch, "ended_at"))
        faults = self._faults(process, case_id, activity, status, start, end)
        is_kept, rejections = reject(batch, faults, self.fields, process=process, case_id=case_id)
        if is_step:
            is_unended = is_kept & (end.ms == NO_TIME) & ~np.isin(status, [EMPTY, START, PROGRESS, SKIPPED])
            self.oddities["Finished steps with no end time, taken to end as they started"] += int(is_unended.sum())
        row_count, attributes = self._details(batch, status, status_texts, is_kept)
        rows = pa.table(
            {
                "position": batch.positions,
                "process": process,
                "case_id": case_id,
                "activity": activity,
                "status": status,
                "start_ms": start.ms,
                "start_repeat_ms": start.repeat_ms,
                "end_ms": end.ms,
                "end_repeat_ms": end.repeat_ms,
                "row_count": row_count,
                "attributes": attributes,
                "fingerprint": fingerprints(attributes) + (0 if batch.repeats is None else batch.repeats),
            }
        )
        return (rows if is_kept.all() else rows.filter(is_kept)), rejections

    def _faults(
        self, process: pa.Array, case_id: pa.Array, activity: pa.Array, status: Integers, start: Times, end: Times
    ) -> dict[str, Flags]:
        """Why a row cannot be used. The first reason that holds is given."""
        has_ids = "case_id" in self.fields
        return {
            "missing id": flags(case_id.is_null()) & has_ids,
            "missing process": flags(process.is_null()),
            "unreadable time": start.is_unreadable | end.is_unreadable,
            "missing time": (start.ms == NO_TIME) & ((end.ms == NO_TIME) | (not has_ids)),
            "ends before it starts": (end.ms != NO_TIME) & (end.ms + end.repeat_ms < start.ms),
            "unknown status": status == UNKNOWN,
            "never ran": (status == SKIPPED) & (not has_ids),
            "name too long": is_too_long(process) | is_too_long(case_id) | is_too_long(activity),
        }

    def _details(
        self, batch: TextBatch, status: Integers, status_texts: pa.Array, is_kept: Flags
    ) -> tuple[pa.Array, pa.Array]:
        """The row counts, and the attributes. A cell that its field cannot hold stays as an attribute."""
        columns = {
            name: batch.column(column) for column, name in attribute_names(self.fields.unused(self.names)).items()
        }
        columns = {name: with_decimal_points(texts, self.decimal) for name, texts in columns.items()}
        count_texts = without_null_words(self.fields.read(batch, "row_count"))
        counts = read_counts(count_texts, self.options.decimal)
        if counts.null_count > count_texts.null_count:
            columns["row_count_text"] = odd = pc.if_else(counts.is_null(), count_texts, NO_TEXT)
            oddity = "Row counts that are not whole numbers, kept as attributes"
            self.oddities[oddity] += int((flags(odd.is_valid()) & is_kept).sum())
        if (is_note := (status == PROGRESS) | (status == SKIPPED)).any():
            # Many spellings become `progress`, and rows that differ only in that are still different rows.
            spelled = pc.utf8_lower(status_texts)
            columns["logged_as"] = pc.if_else(is_note & flags(pc.not_equal(spelled, "progress")), spelled, NO_TEXT)
        self.attributes.update(name for name, texts in columns.items() if texts.null_count < len(texts))
        return counts, attributes_json(columns, len(batch.positions))

    def _events(self, rows: pa.Table) -> pa.Table:
        if "started_at" not in self.fields:
            return shapes.event_rows(rows)
        are_whole_cases = "case_id" not in self.fields
        return shapes.step_rows(self.case_namer.name(rows) if are_whole_cases else rows, are_whole_cases)

    def _time_cells(self) -> Iterator[pa.Array]:
        for batch in self.read_again():
            yield from (self.fields.read(batch, field) for field in TIME_FIELDS if field in self.fields)


def composed(names: pa.Array) -> pa.Array:
    """Names that look the same are the same, however the accents and spaces are encoded."""
    if text_bytes(names).max(initial=0) < 128:
        return names
    encoded = names.dictionary_encode()
    spellings = [unicodedata.normalize("NFC", name).replace("\xa0", " ") for name in encoded.dictionary.to_pylist()]
    return pa.array(spellings, pa.string()).take(encoded.indices)


def is_too_long(names: pa.Array) -> Flags:
    return flags(pc.greater(pc.utf8_length(names), NAME_LENGTH))
