"""Renders the SQL by which the in-database job reads attached logs without Python, and keeps it where the job finds it.

Names are quoted here, and reach the templates in no other form.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
from sqlalchemy import Dialect

from dbml.database.session import Session
from dbml.database.statements import NOW_MARK, render, render_macro, replace_binds
from dbml.database.stored_settings import utc_offsets
from dbml.sources.event_fields import OUTCOME
from dbml.sources.files.header import plain_name
from dbml.sources.files.text import NULL_WORDS
from dbml.sources.live.definition import TIME_KINDS, Attachment, ColumnKind, Log
from dbml.sources.live.log_rows import storing_statements
from dbml.sources.live.selects import JOB_DIALECTS, macros, quoted, without_binds
from dbml.sources.statuses import NO, YES, StatusReader, is_coded
from dbml.sources.times import UTC_HEADER
from dbml.times import find_zone

YEAR_2000_MS = 946_684_800_000


def store_job_statements(session: Session, followed: dict[int, Attachment]) -> None:
    """`followed` has every attachment that is followed, by its source key."""
    session.run("operations/job#clear_statements")
    statements = [
        (attachment.job, statement)
        for source_key, attachment in followed.items()
        if attachment.log
        and not attachment.log.preset
        and not attachment.source_url
        and session.dialect in JOB_DIALECTS
        for statement in job_statements(attachment.log, source_key, session.connection.dialect)
    ]
    rows = [{"statement_number": n, "job": job, "sql_text": text} for n, (job, text) in enumerate(statements)]
    session.insert("dbml_job_statements", pa.Table.from_pylist(rows))


def job_statements(log: Log, source_key: int, dialect: Dialect) -> list[str]:
    """They run under the writer lock, and return no rows."""
    reading, quoted_log = macros("_reading", dialect.name), QuotedLog(log, dialect)
    statements = [
        *render("attach/apply#begin", dialect.name),
        *render_macro("clear", dialect.name, "dbml_work_live_plan"),
        reading.plan(quoted_log, source_key),
        reading.rows(quoted_log, source_key),
        *storing_statements(dialect.name),
        reading.advance(source_key),
        *render("attach/rejected", dialect.name),
    ]
    values = {"now_ms": NOW_MARK, "source_key": str(source_key), "row_shape": f"'{log.shape}'"}
    return [replace_binds(statement, values.__getitem__) for statement in statements]


class QuotedColumn(NamedTuple):
    # In the user's table; as it was picked; and as trimmed text.
    source: str
    value: str
    cell: str
    kind: ColumnKind
    is_time: bool


class ClockSpan(NamedTuple):
    """Local time up to `until_ms`. In a repeated hour, `repeat_ms` is how much later its second pass is."""

    until_ms: int
    offset_ms: int
    repeat_ms: int


class QuotedLog:
    """A log as the templates see it."""

    def __init__(self, log: Log, dialect: Dialect) -> None:
        named = {
            name: QuotedColumn(
                without_binds(f"src.{quoted(name, dialect)}"), f"value_{n}", f"cell_{n}", kind, kind in TIME_KINDS
            )
            for n, (name, kind) in enumerate(log.kinds.items())
        }
        self.relation, self.where = without_binds(log.relation), log.where and without_binds(log.where)
        self.places = without_binds(log.places or log.relation)
        self.shape, self.slice_rows, self.decimal = log.shape, log.slice_rows, log.decimal
        self.process = log.process and _literal(log.process)
        self.fields = {field: [named[name] for name in names] for field, names in log.fields.items()}
        self.attributes = [(_literal(name.lower()), named[name].cell) for name in sorted(log.attributes)]
        self.order, self.changed_at = named[log.order], named.get(log.changed_at or "")
        self.key, self.natural_key, self.columns, self.mapped = (
            [named[name] for name in names] for names in (log.key, log.natural_key, log.selected, log.mapped)
        )
        self.null_words = ", ".join(map(_literal, NULL_WORDS))
        self.meanings = _meanings(log, "+".join(log.fields.get("status") or log.fields.get("event_type", [])))
        # Beside an event's type, these may say that it failed.
        self.outcomes = [
            {"cell": named[name].cell, "meanings": _meanings(log, name)}
            for name in (log.attributes if "event_type" in log.fields else [])
            if is_coded(name) or re.fullmatch(OUTCOME, plain_name(name))
        ]
        self.utc_fields = [field for field, names in log.fields.items() if UTC_HEADER.search("+".join(names))]
        self.has_zone, self.spans = bool(log.timezone), list(_clock_spans(log.timezone or "UTC"))
        # How far its clock can be behind UTC, and ahead of it.
        offsets = [span.offset_ms for span in self.spans if span.until_ms > YEAR_2000_MS]
        self.behind_ms, self.ahead_ms = min(0, *offsets), max(0, *offsets)


def _literal(text: str) -> str:
    return without_binds("'" + text.replace("'", "''") + "'")


def _meanings(log: Log, header: str) -> dict[str, str]:
    """Each meaning's spellings, as a list in the form that SQL gives a status."""
    reader, spellings = StatusReader(log.statuses), defaultdict(list)
    reader.header = header
    for spelling in dict.fromkeys([*reader.codes, *YES, *NO, *map(str, range(256))]):
        if spelling and (meaning := reader.meaning(spelling)):
            spellings[meaning].append(_literal(spelling.replace("-", "_")))
    return {meaning: ", ".join(literals) for meaning, literals in spellings.items()}


def _clock_spans(timezone: str) -> Iterator[ClockSpan]:
    """A repeated hour is a span of its own, and a skipped hour counts as the time before it."""
    spans = list(utc_offsets(find_zone(timezone)))
    for this, following in pairwise([*spans, spans[-1]]):
        until_ms, offset_ms, next_offset_ms = this["until_ms"], this["offset_ms"], following["offset_ms"]
        yield ClockSpan(until_ms + next_offset_ms, offset_ms, 0)
        if offset_ms > next_offset_ms:
            yield ClockSpan(until_ms + offset_ms, offset_ms, offset_ms - next_offset_ms)
