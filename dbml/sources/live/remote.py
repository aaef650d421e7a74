"""Reads a log in another database, with the same SQL as a local one, and the loader's reading of times and counts."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Row, text

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources.files.text import NO_TEXT, Integers
from dbml.sources.live.definition import Log
from dbml.sources.live.queries import QuotedLog, macros
from dbml.sources.numbers import read_counts
from dbml.sources.options import DateOrder
from dbml.sources.times import NO_TIME, TimeReader, Times
from dbml.times import find_zone

FETCH_ROWS = 50_000
KEY_LENGTH = 32
# Past this many, it is the options that are wrong, and the source's health should say so.
MOST_REFUSALS = 1000
STAGED_NUMBERS = {"row_order", "start_ms", "start_repeat_ms", "end_ms", "end_repeat_ms", "row_count"}


def read_plan(session: Session, log: Log, progress: Mapping[str, Any], now_ms: int) -> dict[str, Any]:
    """The row of dbml_work_live_plan. `progress` is the log's row in dbml_live_logs."""
    known = macros("_selects", session.dialect).bound_value
    select = macros("_reading", session.dialect).plan(QuotedLog(log), known)
    return dict(session.connection.execute(text(select), {**progress, "now_ms": now_ms}).mappings().one())


def read_rows(session: Session, log: Log, plan: Mapping[str, Any], open_places: list[int]) -> pa.Table:
    known = macros("_selects", session.dialect).bound_value
    select = macros("_reading", session.dialect).rows(QuotedLog(log), known, open_places, True)
    return understand(_select(session, select, plan), log)


def read_keys(session: Session, log: Log, *, in_sql: bool) -> pa.Table:
    """The key and digest of every row in the source."""
    keys = _select(session, macros("_reading", session.dialect).keys(QuotedLog(log)), {})
    return keys if in_sql else _with_short_keys(keys)


def read_first(session: Session, log: Log, row_count: int, *, in_sql: bool) -> tuple[Log, pa.Table]:
    """The oldest rows, as a tick would stage them, and the log with the order of day and month that they show."""
    rows = _select(session, macros("_reading", session.dialect).first_of(QuotedLog(log), row_count, not in_sql), {})
    if in_sql:
        return log, rows
    # The few rows of one tick may not show it.
    texts = pa.concat_arrays([rows[name].combine_chunks() for name in ("start_text", "end_text")])
    reader = TimeReader(find_zone(log.timezone or "UTC"), log.date_order)
    reader.read(texts)
    log = replace(log, date_order=reader.dates.order)
    return log, understand(rows, log)


def understand(texts: pa.Table, log: Log) -> pa.Table:
    """Rows with their times and counts as text, in the columns of dbml_work_live_rows."""
    cells = {name: texts[f"{name}_text"].combine_chunks() for name in ("start", "end", "count")}
    rows = _with_short_keys(texts).drop_columns([f"{name}_text" for name in cells] + ["reason"])
    is_unreadable = np.zeros(len(rows), np.bool_)
    for name in ("start", "end"):
        times = _read_times(cells[name], log.timezone or "UTC", log.date_order, count(1))
        # With no zone given, the times that move with the assumed one are those that name none.
        elsewhere = times if log.timezone else _read_times(cells[name], "Etc/GMT+1", log.date_order, count(1))
        rows = rows.append_column(f"{name}_ms", [_nullable(times.ms)])
        rows = rows.append_column(f"{name}_repeat_ms", [pa.array(times.repeat_ms, mask=elsewhere.ms != times.ms)])
        is_unreadable |= times.is_unreadable
    reason = pc.coalesce(texts["reason"], pc.if_else(is_unreadable, "unreadable time", NO_TEXT))
    return rows.append_column("reason", reason).append_column("row_count", [read_counts(cells["count"], ".")])


def _read_times(texts: pa.Array, zone: str, date_order: DateOrder | None, refusals: Iterator[int]) -> Times:
    """One ambiguous time refuses a whole file. Here it is found by halving, and only its row is unreadable."""
    try:
        return TimeReader(find_zone(zone), date_order).read(texts)
    except DbmlError:
        if next(refusals) > MOST_REFUSALS:
            raise
    if len(texts) == 1:
        return Times(np.array([NO_TIME]), np.array([0]), np.array([True]))
    middle = len(texts) // 2
    halves = (_read_times(half, zone, date_order, refusals) for half in (texts[:middle], texts[middle:]))
    return Times(*map(np.concatenate, zip(*halves, strict=True)))


def _nullable(ms: Integers) -> pa.Array:
    return pa.array(ms, mask=ms == NO_TIME)


def _select(session: Session, select: str, binds: Mapping[str, Any]) -> pa.Table:
    with session.connection.execute(text(select).execution_options(stream_results=True), binds) as result:
        names = list(result.keys())
        return pa.concat_tables([_table(names, []), *(_table(names, rows) for rows in result.partitions(FETCH_ROWS))])


def _table(names: list[str], rows: Sequence[Row[Any]]) -> pa.Table:
    columns = {}
    for number, name in enumerate(names):
        cells = [row[number] for row in rows]
        if name in STAGED_NUMBERS:
            columns[name] = pa.array(cells, pa.int64())
        else:
            # SQLite's text may hold a NUL, which PostgreSQL's cannot.
            columns[name] = pc.replace_substring(pa.array(cells, pa.string()), "\0", "\ufffd")
    return pa.table(columns)


def _with_short_keys(rows: pa.Table) -> pa.Table:
    """SQLite cannot hash, and its whole keys might not fit another database's index. The first letter stays."""
    for name in ("row_key", "digest"):
        keys = [key[:1] + hashlib.sha256(key.encode()).hexdigest()[:KEY_LENGTH] for key in rows[name].to_pylist()]
        rows = rows.drop_columns(name).append_column(name, [pa.array(keys, pa.string())])
    return rows
