"""Names the runs of a system that gives them no id, and whose runs of one process never overlap.

A run's own row, which has no activity, spans its steps. It is logged last, and may come in a later load, so steps that
no such row spans are a run that is still open. A run is named by its first time, and keeps a name that is stored.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.session import Session
from dbml.sources.files.text import Flags, Integers
from dbml.sources.presets.cells import has, utc_texts
from dbml.sources.times import NO_TIME

# Such systems cut durations to whole seconds, so a step may seem to outlast its run.
ROUNDING_MS = 1000
# A process's number and a time share one integer, so that one search finds a step's run.
TIME_SPAN = 2**44
STILL_OPEN = TIME_SPAN - 1


@dataclass
class _OpenRun:
    name: str
    # How many runs with a row of their own come before it.
    gap: int
    # The first step to succeed. If it comes again, the run was lost, as in a restart of the server.
    first_done: str | None = None
    first_done_ms: int = 0


class RunSpans:
    """Rows have process, activity, start_ms and end_ms. All are seen first; 16 bytes are kept for each run."""

    def __init__(self, session: Session, all_rows: Iterable[pa.Table]) -> None:
        self.numbers: dict[str, int] = {}
        keys, ends, low, high = [], [], STILL_OPEN, 0
        for rows in all_rows:
            row_keys, is_own = self._keys(rows), ~has(rows["activity"].combine_chunks())
            keys.append(row_keys[is_own])
            ends.append(rows["end_ms"].to_numpy()[is_own])
            times = row_keys % TIME_SPAN
            low, high = int(times.min(initial=low)), int(rows["end_ms"].to_numpy().max(initial=times.max(initial=high)))
        session.clear("dbml_work_names")
        session.insert("dbml_work_names", pa.table({"process": pa.array(self.numbers, pa.string())}))
        stored = session.rows("sources/run_spans", from_ms=low, until_ms=high + ROUNDING_MS)
        runs = {self.numbers[run.process] * TIME_SPAN + run.first_ms: run for run in stored}
        closed = {key: run for key, run in runs.items() if run.closed_ms is not None}
        # The first span is no run. It spares every search a special case.
        self.keys, places = np.unique(np.concatenate([[-1], *keys, np.array([*closed], np.int64)]), return_inverse=True)
        self.ends = np.full(len(self.keys), NO_TIME)
        closed_ms = np.array([run.closed_ms for run in closed.values()], np.int64)
        np.maximum.at(self.ends, places, np.concatenate([[-TIME_SPAN], *ends, closed_ms]))
        self.ends[self.ends == NO_TIME] = STILL_OPEN
        self.stored_names: dict[int, str] = {}
        self.open_runs: dict[int, _OpenRun] = {}
        ordered = np.array(sorted(runs, reverse=True), np.int64)
        for key, span, is_spanned in zip(ordered.tolist(), *self._spans(ordered), strict=True):
            run = runs[key]
            if is_spanned:
                self.stored_names[int(span)] = run.case_id
                self.ends[span] = max(self.ends[span], run.last_done_ms or 0)
            else:
                self.open_runs[key] = _OpenRun(run.case_id, span, run.first_done, run.first_done_ms or 0)

    def are_spanned(self, rows: pa.Table) -> Flags:
        return self._spans(self._keys(rows))[1]

    def named(self, rows: pa.Table, are_done: Flags) -> dict[str, pa.Array | Integers]:
        """The rows' case_id, and times that stay within their runs. All that are not spanned must come at once."""
        keys = self._keys(rows)
        spans, are_spanned = self._spans(keys)
        used, places = np.unique(spans, return_inverse=True)
        stored = pa.array([self.stored_names.get(span) for span in used.tolist()], pa.string())
        names = pc.coalesce(stored, utc_texts(self.keys[used] % TIME_SPAN)).take(places)
        if not are_spanned.all():
            loose = ~are_spanned
            open_names = self._open_names(rows.filter(loose), keys[loose], spans[loose], are_done[loose])
            names = pc.replace_with_mask(names, pa.array(loose), open_names)
        limit = np.where(are_spanned, self.ends[spans], STILL_OPEN)
        start, end = rows["start_ms"].to_numpy(), rows["end_ms"].to_numpy()
        is_own_end = ~has(rows["activity"].combine_chunks()) & (end != NO_TIME)
        end = np.where(is_own_end, limit, np.minimum(end, limit))
        return {"case_id": names, "start_ms": np.minimum(start, limit), "end_ms": end}

    def _open_names(self, rows: pa.Table, keys: Integers, gaps: Integers, are_done: Flags) -> pa.Array:
        steps, ends, names = rows["activity"].to_pylist(), rows["end_ms"].to_pylist(), utc_texts(keys % TIME_SPAN)
        found, run, process = [""] * len(keys), None, None
        # A stored run, numbered -1, comes before the rows of its first moment.
        for key, index in sorted(
            [*((key, -1) for key in self.open_runs), *zip(keys.tolist(), range(len(keys)), strict=True)]
        ):
            if index < 0:
                run, process = self.open_runs[key], key // TIME_SPAN
                continue
            is_again = run and steps[index] == run.first_done and key % TIME_SPAN > run.first_done_ms
            if not run or is_again or (process, run.gap) != (key // TIME_SPAN, gaps[index]):
                run, process = _OpenRun(names[index].as_py(), gaps[index]), key // TIME_SPAN
            if are_done[index] and not run.first_done:
                run.first_done, run.first_done_ms = steps[index], ends[index]
            found[index] = run.name
        return pa.array(found, pa.string())

    def _keys(self, rows: pa.Table) -> Integers:
        processes = rows["process"].combine_chunks().dictionary_encode()
        numbers = [self.numbers.setdefault(name, len(self.numbers)) for name in processes.dictionary.to_pylist()]
        start = rows["start_ms"].to_numpy()
        times = np.where(start == NO_TIME, rows["end_ms"].to_numpy(), start).clip(0, STILL_OPEN)
        return np.asarray(np.array(numbers, np.int64)[processes.indices.to_numpy()] * TIME_SPAN + times)

    def _spans(self, keys: Integers) -> tuple[Integers, Flags]:
        """The latest span to begin by each key, and whether it reaches that far."""
        spans = np.searchsorted(self.keys, keys, side="right") - 1
        is_same_process = self.keys[spans] // TIME_SPAN == keys // TIME_SPAN
        return spans, is_same_process & (keys % TIME_SPAN <= self.ends[spans] + ROUNDING_MS)
