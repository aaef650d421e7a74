"""Takes the rows of an attached log through the decoder that files go through, and stores what has changed."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.session import Session
from dbml.database.statements import render
from dbml.errors import DbmlError
from dbml.sources.columns import EVENT_ALIASES, STEP_ALIASES
from dbml.sources.events import EventReader
from dbml.sources.files.text import TextBatch, text_batch, unique_names
from dbml.sources.live.definition import Log
from dbml.sources.live.preset_rows import translated, with_run_names
from dbml.sources.live.row_ranges import Record, whole_place
from dbml.sources.live.selects import CELL_LENGTH
from dbml.sources.options import LoadOptions
from dbml.sources.statuses import ERROR
from dbml.sources.times import NO_TIME
from dbml.times import find_zone

KEY_LENGTH = 32
# Past this many, it is the options that are wrong, and the source's health should say so.
MOST_REFUSALS = 1000
# A row with one of these meanings and no times is waiting for its turn.
NOT_BEGUN = ("empty", "start", "progress", "skipped")
STORING = (
    *("attach/apply#compare", "attach/apply#case_names", "sources/keys#case_keys"),
    *("attach/apply#activity_names", "sources/keys#activity_keys", "attach/apply#withdraw", "attach/apply#store"),
)
# The columns of dbml_work_live_rows.
TIMES = ("start_ms", "end_ms", "ordered_start_ms", "ordered_end_ms")
NUMBERS = ("start_repeat_ms", "end_repeat_ms", "row_count", "fingerprint", *TIMES)
TEXTS = ("process", "case_id", "activity", "attributes", "fault")
STAGED = pa.schema(
    [(name, pa.int64()) for name in (*NUMBERS, "row_order", "is_screened")]
    + [(name, pa.string()) for name in (*TEXTS, "row_key", "digest", "meaning", "raw_text", "mapped_text")]
)
UNDERSTOOD = pa.schema([("position", pa.int64()), ("status", pa.int64()), *map(STAGED.field, (*NUMBERS, *TEXTS))])


class DecodedLog(NamedTuple):
    rows: pa.Table
    # The places of the rows to read again at each tick, by the reason why.
    watched: dict[str, set[Any]]


def event_reader(log: Log, columns: Mapping[str, str] | None = None) -> EventReader:
    """Unless `columns` leave it to find them, it takes the log's fields: no later row may make a field of another."""
    if columns is None:
        spelled = dict(zip(log.selected, unique_names(log.selected), strict=True))
        aliases = EVENT_ALIASES if log.shape == "event" else STEP_ALIASES
        columns = {field: "+".join(spelled[name] for name in log.fields.get(field, [])) for field in aliases}
        columns |= log.columns
    options = LoadOptions("events", columns, log.process, date_order=log.date_order, decimal=log.decimal or ".")
    return EventReader(options, find_zone(log.timezone or "UTC"), log.statuses, log.process or "")


def as_batch(log: Log, records: Sequence[Record]) -> TextBatch:
    """The fields and attributes of the rows. A row's position is its index."""
    batch = text_batch(_cells(log, records), np.arange(len(records), dtype=np.int64))
    content = {*log.attributes, *log.mapped} - set(log.fields.get("reject_reason", ()))
    spelled = zip(log.selected, batch.cells.column_names, strict=True)
    return batch.without([spelling for name, spelling in spelled if name not in content])


def decode(log: Log, records: Sequence[Record], dialect: str, *, is_remote: bool) -> DecodedLog:
    """`dialect` is the source's."""
    # The selects of one read overlap.
    records = list({record.cells: record for record in reversed(records)}.values())[::-1]
    log, records = translated(log, records)
    batch, reader = as_batch(log, records), event_reader(log)
    records = [records[position] for position in batch.positions]
    reader.finder.see(batch)
    rows = _understand(log, batch, count(1)).sort_index().reset_index(drop=True)
    statuses = _series(reader.fields.read(batch, reader.fields.status_field)).fillna("")
    spelled = statuses.map({text: reader.statuses.meaning(text) for text in statuses.unique()})
    # Another column may have turned a status into a failure, and a rejected row has only its spelling.
    rows["meaning"] = spelled.mask(rows["status"].isin([ERROR]), "error")

    if log.shape != "event":
        untimed = np.flatnonzero(rows["fault"].isin(["missing time"]) & rows["meaning"].isin(NOT_BEGUN))
        ends = reader.times.read(reader.fields.read(batch, "ended_at").take(untimed))
        rows.loc[rows.index.isin(untimed[ends.ms == NO_TIME]), "fault"] = "waiting"
    rows["is_screened"] = 0
    for name in log.fields.get("reject_reason", []):
        reasons = _series(_cells(log, records)[name]).str.strip().replace("", None)
        rows["fault"], rows["is_screened"] = reasons.fillna(rows["fault"]), reasons.notna().astype(int)
    faulty = np.flatnonzero(rows["fault"].notna())
    rows["raw_text"] = pd.Series(batch.raw_texts(faulty), faulty, "str")
    mapped = batch.without(reader.fields.unused(batch.cells.column_names))
    rows["mapped_text"] = pd.Series(mapped.raw_texts(faulty), faulty, "str")

    places = [whole_place(record.place) for record in records]
    rows["row_order"] = [number if place is None else place for number, place in enumerate(places)]
    rows[["row_key", "digest"]] = identify(log, records, dialect, is_remote=is_remote).to_pandas()
    watched = {why: {records[n].place for n in np.flatnonzero(flags)} for why, flags in _watched(log, rows).items()}
    return DecodedLog(pa.Table.from_pandas(rows, STAGED, preserve_index=False), watched)


def _watched(log: Log, rows: pd.DataFrame) -> dict[str, pd.Series[bool]]:
    """The rows that are expected to change in place. Skipped steps may wait for ever, so they are kept apart."""
    if log.shape == "event":
        return {}
    meaning, is_usable = rows["meaning"], rows["fault"].isna()
    is_running = meaning.isin(["start"]) | (meaning.isin(["empty", "progress"]) & rows["end_ms"].isna())
    is_waiting = rows["fault"].isin(["waiting"]) | (is_usable & meaning.isin(["skipped"]))
    return {"running": is_usable & is_running, "waiting": is_waiting}


def identify(log: Log, records: Sequence[Record], dialect: str, *, is_remote: bool) -> pa.Table:
    """Each row's row_key and digest, as sql/attach/_cells.sql gives them. Being stored, they must never change."""

    def md5(text: str) -> str:
        return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()

    def digest(cells: Sequence[str]) -> str:
        if dialect == "oracle":
            return md5("".join(md5(f"{cell}.").upper() for cell in cells)).upper()
        joined = "\x1f".join([*cells, ""])
        return md5(joined) if dialect == "postgresql" else joined

    def short(key: str) -> str:
        """Another database's whole keys might not fit this one's index. The first letter stays."""
        return key[:1] + hashlib.sha256(key.encode()).hexdigest()[:KEY_LENGTH] if is_remote else key

    log, records = translated(log, records)
    key_at, natural_at = ([log.selected.index(name) for name in names] for names in (log.key, log.natural_key))
    keys, digests = [], []
    for record in records:
        cells = [(cell or "")[:CELL_LENGTH].strip(" ") for cell in record.cells]
        key = [cells[index] for index in key_at]
        keys.append(short(digest(key if any(key) else [cells[index] for index in natural_at])))
        digests.append(short(f"k{digest(cells)}" if log.key else "n" if log.shape == "event" else f"n{digest(cells)}"))
    return pa.table({"row_key": pa.array(keys, pa.string()), "digest": pa.array(digests, pa.string())})


def store(session: Session, source_key: int, log: Log, rows: pa.Table, now_ms: int) -> None:
    """Inside a writing transaction, before the read is recorded."""
    session.run("attach/apply#begin", source_key=source_key, row_shape=log.shape, now_ms=now_ms)
    session.insert("dbml_work_live_rows", with_run_names(session, log, rows))
    session.execute(storing_statements(session.dialect))


def storing_statements(dialect: str) -> list[str]:
    """The blocks under sources/ end by returning the keys, which SQL can look up for itself."""
    return [sql for block in STORING for sql in render(block, dialect)[: -1 if block.startswith("sources/") else None]]


def _cells(log: Log, records: Sequence[Record]) -> pa.Table:
    columns = list(zip(*(record.cells for record in records), strict=True)) or [()] * len(log.selected)
    arrays = [pc.utf8_slice_codeunits(pa.array(cells, pa.string()), 0, CELL_LENGTH) for cells in columns]
    return pa.table(arrays, names=log.selected)


def _series(texts: pa.Array) -> pd.Series[str]:
    return pd.Series(texts.to_pandas(), dtype="str")


def _frame(*tables: pa.Table) -> pd.DataFrame:
    """Rows and rejections together, by position."""
    table = pa.concat_tables([UNDERSTOOD.empty_table(), *tables], promote_options="default").select(UNDERSTOOD.names)
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).set_index("position")
    return frame.replace(dict.fromkeys(TIMES, NO_TIME), pd.NA)


def _understand(log: Log, batch: TextBatch, refusals: Iterator[int]) -> pd.DataFrame:
    """One ambiguous time refuses a whole file. Here it is found by halving, and only its row is rejected."""
    try:
        return _understand_all(log, batch)
    except DbmlError:
        if next(refusals) > MOST_REFUSALS:
            raise
    if (size := len(batch.positions)) > 1:
        halves = (TextBatch(batch.cells[part], batch.positions[part]) for part in np.s_[: size // 2, size // 2 :])
        return pd.concat([_understand(log, half, refusals) for half in halves])
    reader = event_reader(log)
    reader.finder.see(batch)
    names = {field: reader.fields.read(batch, field) for field in ("process", "case_id", "activity")}
    names |= {"process": [log.process]} if log.process else {}
    return _frame(pa.table({"position": batch.positions, "fault": ["unreadable time"], **names}))


def _understand_all(log: Log, batch: TextBatch) -> pd.DataFrame:
    reader = event_reader(log)
    usable, rejections = zip(*reader.read_rows([batch]), strict=True)
    rows = _frame(
        *usable, *(part.rename_columns({"reason": "fault", "occurred_ms": "start_ms"}) for part in rejections)
    )
    # In the repeated autumn hour, a row's arrival may say more than its order, so both passes are kept.
    rows["ordered_start_ms"], rows["ordered_end_ms"] = rows["start_ms"], rows["end_ms"]
    first_pass, times = _frame(*reader.repeated_hour.held), ["start_ms", "end_ms"]
    rows.loc[first_pass.index, times] = first_pass[times]
    if reader.times.is_zone_assumed and not log.timezone:
        # The times that move with the assumed zone are those that name none.
        elsewhere = _understand_all(replace(log, timezone="Etc/GMT+1"), batch).reindex(rows.index)
        has_moved = (rows[times].fillna(0) != elsewhere[times].fillna(0)).any(axis=1)
        rows.loc[has_moved & rows["fault"].isna(), "fault"] = "time without a zone"
    return rows
