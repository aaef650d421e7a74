"""Finds a log's fields by its headers and values. It refuses a log whose statuses, lengths or ids would be lost."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.columns import DURATION_NAMES, Fields, match_event_columns
from dbml.sources.durations import unit_in_header
from dbml.sources.files.header import plain_name
from dbml.sources.files.text import Integers, TextBatch, flags, without_null_words
from dbml.sources.statuses import (
    COMPLETE,
    EMPTY,
    FAILURES,
    PROGRESS,
    SKIPPED,
    START,
    TROUBLE_HEADER,
    UNKNOWN,
    VAGUE_CODES,
    StatusReader,
    hints_at_failures,
    is_coded,
    plain_status,
)

# A column with more values than this is not a status, unless its header says so.
MOST_STATUSES = 30
# In so short a list, one known outcome is enough to ask about the rest.
FEW_STATUSES = 5
# Retries aside, a step comes once in a run.
SINGLE_SHARE = 0.8
OUTCOME = "status|result|outcome|conclusion|esito|stato|estado|statut|etat|état|ergebnis|resultado|r[eé]sultat"
STATUS_LIKE = re.compile(
    rf".*({OUTCOME})(code|cd|id|flag|name|text)?|(run|job|step|task|exec)state|err(or)?(m.*|text)?"
)
SUCCESS_WORD = r"(?i)succe|pass|ok$"
LENGTH_LIKE = r"^[+P]?T?\d|\d:\d\d"


class FieldFinder:
    """Sees each batch of one source. In JSON and XES, a later batch may bring new columns. What was matched stays."""

    def __init__(self, mapped: Mapping[str, str], statuses: StatusReader) -> None:
        self.mapped, self.statuses = mapped, statuses
        self.is_status_mapped = "status" in mapped or "event_type" in mapped
        self.names: list[str] = []
        self.fields = Fields({})
        self.has_many_values: set[str] = set()

    def see(self, batch: TextBatch) -> None:
        is_first, is_xes = not self.fields.columns, batch.repeats is not None
        if new := [name for name in batch.cells.column_names if name not in self.names]:
            self.names += new
        if new or is_first:
            mapped = {**self.fields.described(), **self.mapped}
            self.fields = match_event_columns(self.names, mapped, is_xes)
        # XES fixes its names, so its other keys are attributes.
        is_free = "time:timestamp" not in self.names
        if is_first and not self.is_status_mapped:
            self._check_named_status(batch)
        if is_free and not self.is_status_mapped and self.fields.status_field not in self.fields:
            self._find_status(batch)
        self.statuses.header = self.fields.header(self.fields.status_field)
        if is_free and is_first:
            self._check_length(batch)
            self._check_case_id(batch)

    def with_outcomes(self, batch: TextBatch, status: Integers) -> Integers:
        """A row may say in one column that a step has ended, and in another, such as a return code, that it failed."""
        field = self.fields.status_field
        for name in self.fields.unused(self.names) if field in self.fields and batch.repeats is None else ():
            if not (is_coded(name) or re.fullmatch(OUTCOME, plain_name(name))):
                continue
            outcomes = self.statuses.codes_of(batch.column(name), name)
            is_failure = np.isin(outcomes, FAILURES)
            # What a start row already says is the result of its run, and not of its step.
            if self.fields.are_steps or is_coded(name) or (START in status and not is_failure[status == START].any()):
                says_success = flags(pc.match_substring_regex(self.fields.read(batch, field), SUCCESS_WORD))
                status = np.where(is_failure & np.isin(status, [COMPLETE, EMPTY]) & ~says_success, outcomes, status)
        return status

    def _check_named_status(self, batch: TextBatch) -> None:
        """In event rows, `event` often names activities, and `status` may be that of an order or a request."""
        header = self.fields.header("event_type")
        if not plain_name(header).endswith(("status", "state", "event")):
            return
        codes = self.statuses.codes_of(batch.column(header), header)
        if plain_name(header) == "event" and UNKNOWN in codes:
            others = {field: parts for field, parts in self.fields.columns.items() if field != "event_type"}
            self.fields = replace(self.fields, columns=others)
            # It must not be matched by its name again, though its values are looked at like any other column's.
            self.mapped = {**self.mapped, "event_type": ""}
        elif UNKNOWN in codes and (codes < 0).all():
            raise self._doubtful_status([header], batch)

    def _find_status(self, batch: TextBatch) -> None:
        likeness = {name: self._likeness(name, batch.column(name)) for name in self.fields.unused(self.names)}
        best = max(likeness.values(), default=0)
        candidates = [name for name, found in likeness.items() if found == best > 0]
        if best == 1 or len(candidates) > 1:
            raise self._doubtful_status(candidates, batch)
        if candidates:
            found = {self.fields.status_field: tuple(candidates)}
            self.fields = replace(self.fields, columns={**self.fields.columns, **found})

    def _likeness(self, name: str, texts: pa.Array) -> int:
        """2 for a column that is a status, 1 for one that may be, and 0 for any other."""
        if name in self.has_many_values:
            return 0
        values = without_null_words(texts.unique()).drop_null()
        is_named = bool(self.fields.are_steps and len(values) and STATUS_LIKE.fullmatch(plain_name(name)))
        if len(values) > MOST_STATUSES and not is_coded(name):
            self.has_many_values.add(name)
            return int(is_named or bool(TROUBLE_HEADER.fullmatch(plain_name(name))))
        codes = self.statuses.codes_of(values, "" if plain_name(name) in VAGUE_CODES else name)
        # An activity may well be called "end".
        is_end = np.array([plain_status(text) in ("end", "finish") for text in values.to_pylist()], np.bool_)
        has_failure, has_success = np.isin(codes, FAILURES).any(), ((codes == COMPLETE) & ~is_end).any()
        if UNKNOWN not in codes and PROGRESS not in codes and (has_failure or COMPLETE in codes):
            return 2
        if hints_at_failures(name, values.to_pylist()):
            return 1
        if PROGRESS in codes and not has_failure:
            return 0
        is_mostly_known = len(values) <= FEW_STATUSES or 2 * (codes != UNKNOWN).sum() >= len(values)
        is_outcome = is_named or is_coded(name) or re.fullmatch(OUTCOME, plain_name(name))
        return int(bool((UNKNOWN in codes and is_outcome) or ((has_failure or has_success) and is_mostly_known)))

    def _doubtful_status(self, names: list[str], batch: TextBatch) -> DbmlError:
        field, values = self.fields.status_field, batch.column(names[0]).drop_null().unique()[:FEW_STATUSES]
        shown = ", ".join(text[:40] for text in values.to_pylist())
        return DbmlError(
            f"{' or '.join(names)} may say how steps ended ({shown}), and "
            f"a failure must not pass for a success. If so, give --map '{field}={names[0]}', and --status TEXT=MEANING "
            f"for each unusual value. If not, give --map {field}= and no column."
        )

    def _check_length(self, batch: TextBatch) -> None:
        fields, unused = self.fields, self.fields.unused(self.names)
        if "duration" in fields or self.mapped.keys() & {"ended_at", "duration", "occurred_at"}:
            return
        status = self.statuses.codes_of(fields.read(batch, fields.status_field), self.statuses.header)
        if np.isin(status, [START, SKIPPED]).all():
            return
        named = [name for name in unused if plain_name(name) in DURATION_NAMES and _matches(batch, name, "[1-9]")]
        if not fields.are_steps:
            are_single = len(fields.read(batch, "case_id").unique()) == len(status) > 1
            timed = [name for name in named if are_single or unit_in_header(name) or _matches(batch, name, r"\d[:a-z]")]
            if timed and START not in status:
                time = fields.header("occurred_at")
                raise DbmlError(
                    f"each row has a length, in {timed[0]}, but {time} could be its start or its end. Give --map "
                    f"'started_at={time}' or 'ended_at={time}', or 'occurred_at={time}' if the length does not count."
                )
        elif "ended_at" in fields:
            if named and pc.all(pc.equal(fields.read(batch, "started_at"), fields.read(batch, "ended_at"))).as_py():
                raise DbmlError(f"every step ends as it starts. To use {named[0]} instead, give --map ended_at=")
        else:
            candidates = [name for name in unused if _matches(batch, name, LENGTH_LIKE)]
            if candidates or ("case_id" not in fields and (status != EMPTY).any()):
                raise DbmlError(
                    f"no column is ended_at or duration, so no step would have a length (not used: "
                    f"{', '.join(candidates or unused) or 'none'}). Give --map ended_at=COLUMN or --map "
                    "duration=COLUMN:seconds, or --map ended_at= if there is none."
                )

    def _check_case_id(self, batch: TextBatch) -> None:
        """With no id, each row is a whole case. That is wrong for steps that another column groups into runs."""
        is_step = plain_name(self.fields.header("activity")).startswith(("step", "task", "activity"))
        if "case_id" in self.fields or "case_id" in self.mapped or not is_step:
            return
        for name in self.fields.unused(self.names):
            texts, size = batch.column(name), len(batch.positions)
            steps = pc.binary_join_element_wise(texts, self.fields.read(batch, "activity"), "\n")
            if not texts.null_count and len(texts.unique()) <= size / 2 and len(steps.unique()) > size * SINGLE_SHARE:
                raise DbmlError(
                    f"no column is case_id, but {name} groups its steps into runs. Give --map 'case_id={name}', "
                    "or --map case_id= if each row is a whole run."
                )


def _matches(batch: TextBatch, name: str, pattern: str) -> bool:
    return bool(flags(pc.match_substring_regex(batch.column(name), pattern)).any())
