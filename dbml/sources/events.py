"""Text batches to events and rejections. Nothing here touches a database."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.ddl import NAME_LENGTH
from dbml.errors import DbmlError
from dbml.sources import shapes
from dbml.sources.attributes import attribute_names, attributes_json, fingerprints, without_stamps
from dbml.sources.columns import Fields, missing_field_notes
from dbml.sources.durations import read_durations
from dbml.sources.event_fields import FieldFinder
from dbml.sources.files.text import NO_TEXT, Flags, Integers, TextBatch, flags, text_bytes, without_null_words
from dbml.sources.numbers import read_counts, with_decimal_points
from dbml.sources.options import LoadOptions
from dbml.sources.rejections import NO_REJECTIONS, reject
from dbml.sources.repeated_hour import RepeatedHour
from dbml.sources.statuses import COMPLETE, PROGRESS, SKIPPED, UNKNOWN, WARNING, StatusReader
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
        self.finder = FieldFinder({**options.columns, **({"process": ""} if options.process else {})}, self.statuses)
        self.attributes: set[str] = set()
        self.row_count = 0
        self.odd_count_rows = 0

    @property
    def fields(self) -> Fields:
        return self.finder.fields

    def read(self, batches: Iterable[TextBatch]) -> Iterator[EventBatch]:
        return (EventBatch(self.events(rows), rejections) for rows, rejections in self.read_rows(batches))

    def read_rows(self, batches: Iterable[TextBatch]) -> Iterator[tuple[pa.Table, pa.Table]]:
        """The usable rows, understood but not yet events, and the rejections. Those of a repeated hour come last."""
        for batch in batches:
            self.finder.see(batch)
            self.row_count += len(batch.positions) + len(batch.malformed)
            rows, rejections = self._understand(batch)
            if self.times.skipped_hour_count and not self.options.timezone:
                raise DbmlError(
                    f"it has times in the hour that clocks skip in {self.times.zone.key}, the database's zone, so it "
                    "is probably in another. Name its zone with --timezone, even if it is this one."
                )
            yield self.repeated_hour.pass_certain(rows), rejections
        if (rows := self.repeated_hour.settled()) is not None:
            yield rows, NO_REJECTIONS

    def events(self, rows: pa.Table) -> pa.Table:
        if not self.fields.are_steps:
            return shapes.event_rows(rows)
        are_whole_cases = "case_id" not in self.fields
        return shapes.step_rows(self.case_namer.name(rows) if are_whole_cases else rows, are_whole_cases)

    def has_process(self, first_batch: TextBatch) -> bool:
        self.finder.see(first_batch)
        return "process" in self.fields

    def notes(self) -> list[str]:
        notes = missing_field_notes(self.fields)
        if self.odd_count_rows:
            notes.append(f"Row counts that are not whole numbers, kept as attributes: {self.odd_count_rows:,}.")
        return notes + self.times.notes() + self.repeated_hour.notes()

    def _understand(self, batch: TextBatch) -> tuple[pa.Table, pa.Table]:
        fields = self.fields
        process = composed(fields.read(batch, "process"))
        if "process" not in fields:
            process = pa.repeat(self.options.process or self.default_process, len(batch.positions))
        case_id, activity = fields.read(batch, "case_id"), composed(fields.read(batch, "activity"))
        if fields.are_steps and ("activity" not in fields or "case_id" not in fields):
            activity = pc.coalesce(activity, process)
        status_texts = fields.read(batch, fields.status_field)
        status = self.finder.with_outcomes(batch, self.statuses.read(status_texts))
        start, end, duration_ms = self._read_times(batch)
        faults = self._faults(process, case_id, activity, status, start, end)
        last_ms = np.maximum(start.ms, end.ms)
        has_bad_time = faults["unreadable time"] | faults["missing time"] | faults["ends before it starts"]
        names = {"process": process, "case_id": case_id, "activity": activity}
        is_kept, rejections = reject(batch, faults, fields, **names, occurred_ms=pa.array(last_ms, mask=has_bad_time))
        row_count, attributes, identity = self._details(batch, status, status_texts, is_kept)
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
                "has_duration": duration_ms != NO_TIME,
                "row_count": row_count,
                "attributes": attributes,
                "fingerprint": fingerprints(identity) + (0 if batch.repeats is None else batch.repeats),
            }
        )
        return (rows if is_kept.all() else rows.filter(is_kept)), rejections

    def _read_times(self, batch: TextBatch) -> tuple[Times, Times, Integers]:
        """The starts and the ends, and the durations where they gave one of the two."""
        fields = self.fields
        start, end = (
            self.times.read(fields.read(batch, field), fields.header(field))
            for field in ("started_at" if fields.are_steps else "occurred_at", "ended_at")
        )
        if "duration" not in fields:
            return start, end, np.full(len(start.ms), NO_TIME)
        # Semicolons only suggest a decimal comma.
        likely = None if self.decimal == "," else self.decimal
        ms, is_unreadable = read_durations(
            fields.read(batch, "duration"),
            fields.header("duration"),
            fields.duration_unit,
            self.options.decimal,
            likely,
        )
        ms[(start.ms == NO_TIME) == (end.ms == NO_TIME)] = NO_TIME
        for missing, known, sign in ((end, start, 1), (start, end, -1)):
            rows = (missing.ms == NO_TIME) & (ms != NO_TIME)
            missing.ms[rows], missing.repeat_ms[rows] = known.ms[rows] + sign * ms[rows], known.repeat_ms[rows]
            missing.is_unreadable[(missing.ms == NO_TIME) & is_unreadable] = True
        return start, end, ms

    def _faults(
        self, process: pa.Array, case_id: pa.Array, activity: pa.Array, status: Integers, start: Times, end: Times
    ) -> dict[str, Flags]:
        """Why a row cannot be used. The first reason that holds is given."""
        has_ids = "case_id" in self.fields
        # Such a step would take no time, and its run would pass for a quick one.
        lacks_end = np.isin(status, [COMPLETE, WARNING]) & (end.ms == NO_TIME)
        lacks_end &= "ended_at" in self.fields or "duration" in self.fields
        return {
            "missing id": flags(case_id.is_null()) & has_ids,
            "missing process": flags(process.is_null()),
            "unreadable time": start.is_unreadable | end.is_unreadable,
            "missing time": lacks_end | ((start.ms == NO_TIME) & ((end.ms == NO_TIME) | (not has_ids))),
            "ends before it starts": (end.ms != NO_TIME) & (end.ms + end.repeat_ms < start.ms),
            "unknown status": status == UNKNOWN,
            "never ran": (status == SKIPPED) & (not has_ids),
            "name too long": is_too_long(process) | is_too_long(case_id) | is_too_long(activity),
        }

    def _details(
        self, batch: TextBatch, status: Integers, status_texts: pa.Array, is_kept: Flags
    ) -> tuple[pa.Array, pa.Array, pa.Array]:
        """The row counts, the attributes, and those that tell rows apart. A cell that its field cannot hold is one."""
        names = attribute_names(self.fields.unused(self.finder.names))
        columns = {name: with_decimal_points(batch.column(column), self.decimal) for column, name in names.items()}
        count_texts = without_null_words(self.fields.read(batch, "row_count"))
        counts = read_counts(count_texts, self.options.decimal)
        if counts.null_count > count_texts.null_count:
            columns["row_count_text"] = odd = pc.if_else(counts.is_null(), count_texts, NO_TEXT)
            self.odd_count_rows += int((flags(odd.is_valid()) & is_kept).sum())
        if (is_note := (status == PROGRESS) | (status == SKIPPED)).any():
            # Many spellings become `progress`, and rows that differ only in that are still different rows.
            spelled = pc.utf8_lower(status_texts)
            columns["logged_as"] = pc.if_else(is_note & flags(pc.not_equal(spelled, "progress")), spelled, NO_TEXT)
        self.attributes.update(name for name, texts in columns.items() if texts.null_count < len(texts))
        attributes = attributes_json(columns, len(batch.positions))
        own = without_stamps(columns)
        has_stamps = any(own.get(name) is not texts for name, texts in columns.items())
        return counts, attributes, attributes_json(own, len(attributes)) if has_stamps else attributes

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
