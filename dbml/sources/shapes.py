"""Turns understood rows into events: one for an event row, and up to four for a step attempt."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources import statuses
from dbml.sources.files.text import Flags, Integers, flags
from dbml.sources.statuses import (
    CANCELLED,
    CASE_END,
    CASE_FAILED,
    COMPLETE,
    EMPTY,
    ERROR,
    FAILURES,
    PROGRESS,
    SKIPPED,
    START,
    WARNING,
)
from dbml.sources.times import NO_TIME

EVENT_TYPES = pa.array(statuses.MEANINGS)


def event_rows(rows: pa.Table) -> pa.Table:
    status = rows["status"].to_numpy()
    types = np.select([status == EMPTY, status == SKIPPED], [COMPLETE, PROGRESS], status)
    return _events(rows, rows["start_ms"].to_numpy(), types)


def step_rows(rows: pa.Table, are_whole_cases: bool) -> pa.Table:
    """Attributes and the row count ride on the end, because they were not known before it."""
    status, start, end = (rows[name].to_numpy() for name in ("status", "start_ms", "end_ms"))
    has_start, has_end, has_run = start != NO_TIME, end != NO_TIME, status != SKIPPED
    is_running = (status == START) | (np.isin(status, [EMPTY, PROGRESS]) & ~has_end)
    has_ended = has_run & ~is_running
    has_failed = np.isin(status, FAILURES)
    last = np.where(has_end, end, start)
    end_types = np.select([~has_ended, status == CANCELLED, has_failed], [PROGRESS, CANCELLED, ERROR], COMPLETE)
    only_starts = is_running & ~has_end
    closes = has_ended & (are_whole_cases | np.isin(status, [CASE_END, CASE_FAILED]))
    # A row that closes its case and names no step is no error of a step.
    end_types[closes & has_failed & flags(rows["activity"].combine_chunks().is_null())] = PROGRESS

    bare = replaced(rows, attributes=pa.nulls(len(rows), pa.string()), row_count=pa.nulls(len(rows), pa.int64()))
    bare = replaced(bare, fingerprint=np.zeros(len(rows), np.int64))
    # With no fingerprint or count, a running step's start equals the start in a later export.
    running = replaced(bare, attributes=rows["attributes"])
    # Rows of one step with the same start, end and outcome are one attempt, whatever else they say.
    ended = replaced(rows, fingerprint=np.where(has_start, start, rows["fingerprint"].to_numpy()))
    whole = replaced(bare, activity=pa.nulls(len(rows), pa.string()))
    return pa.concat_tables(
        [
            _events(bare, start, START, has_start & has_run & ~only_starts),
            _events(running, start, START, only_starts),
            _events(bare, last, WARNING, status == WARNING),
            _events(ended, last, end_types, ~only_starts),
            _events(whole, last, np.where(has_failed, CASE_FAILED, CASE_END), closes),
        ]
    )


class CaseNamer:
    """Names each row that is a whole case by its start, so that a later export of the same run finds the same case."""

    def __init__(self) -> None:
        self.earlier: pa.Table | None = None

    def name(self, rows: pa.Table) -> pa.Table:
        started = pc.replace_substring(
            pa.array(rows["start_ms"].to_numpy(), pa.timestamp("ms")).cast(pa.string()), " ", "T"
        )
        ids = pc.binary_join_element_wise(pc.replace_substring(started, ".000", ""), "Z", "")
        is_named = pc.not_equal(rows["activity"], rows["process"])
        ids = pc.if_else(
            is_named, pc.binary_join_element_wise(ids, pc.utf8_slice_codeunits(rows["activity"], 0, 400), " "), ids
        )
        runs = replaced(rows, case_id=ids).select(["process", "case_id", "end_ms", "status", "fingerprint"])
        keys = pc.struct_field(pc.extract_regex(rows["attributes"], '[{,]"id":"(?P<id>[^"]*)'), "id")
        numbers = self._numbers(runs.append_column("key", keys.fill_null("")))
        numbered = pc.binary_join_element_wise(ids, pa.array(numbers).cast(pa.string()), " #")
        return replaced(rows, case_id=pc.if_else(numbers > 1, numbered, ids))

    def _numbers(self, runs: pa.Table) -> Integers:
        """Runs that start together and end differently are numbered. The batch before counts too."""
        frame = pa.concat_tables([runs] if self.earlier is None else [self.earlier, runs]).to_pandas()
        self.earlier = runs
        has_ended, starts = frame["end_ms"] != NO_TIME, [frame["process"], frame["case_id"]]
        # A running row with an id of its own is a run of its own, unless the log has a start row for most runs.
        logs_starts = 2 * (~has_ended).groupby(starts).transform("any")[has_ended].sum() > has_ended.sum()
        is_own_run = frame["key"].ne("") & ~frame.duplicated(["process", "case_id", "key"], keep=False)
        ended = frame[has_ended | (is_own_run & (not logs_starts))]
        variants = ended.groupby(list(ended.columns), sort=False).ngroup()
        ranks = variants.groupby([ended["process"], ended["case_id"]]).rank(method="dense")
        return np.asarray(ranks.reindex(frame.index, fill_value=1), np.int64)[len(frame) - len(runs) :]


def _events(rows: pa.Table, occurred_ms: Integers, types: Integers | int, wanted: Flags | None = None) -> pa.Table:
    events = rows.select(["position", "process", "case_id", "activity", "row_count", "fingerprint", "attributes"])
    events = events.append_column("occurred_ms", [occurred_ms])
    events = events.append_column("event_type", EVENT_TYPES.take(np.broadcast_to(types, len(rows)).copy()))
    return events if wanted is None else events.filter(wanted)


def replaced(rows: pa.Table, **columns: pa.Array | Integers) -> pa.Table:
    return pa.table({name: columns.get(name, rows[name]) for name in rows.column_names})
