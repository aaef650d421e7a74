"""Settles local times in the hour that clocks repeat each autumn, by the order of the rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.files.text import Flags, Integers, flags
from dbml.sources.times import NO_TIME
from dbml.times import DAY_MS, MINUTE_MS

# Rows are often logged a little out of order. Only a longer step back is the clock change.
JITTER_MS = MINUTE_MS
# So many pairs of steps show whether a log's steps run side by side, as they do if over this share overlap.
SAMPLED_PAIRS, PARALLEL_SHARE = 2000, 0.1


class RepeatedHour:
    """Holds back the rows in that hour, until the other rows have shown how the source is ordered.

    Rows have `process`, `case_id`, `start_ms` and `end_ms`, and each time's `_repeat_ms` (see `Times`). Where
    `has_duration` is true, one of the two times was worked out from the other, and they move together.
    """

    def __init__(self) -> None:
        self.held: list[pa.Table] = []
        self.forward_steps = self.back_steps = 0
        self.forward_steps_in_case = self.back_steps_in_case = 0
        self.pair_count = self.overlap_count = 0

    def pass_certain(self, rows: pa.Table) -> pa.Table:
        is_doubtful = (rows["start_repeat_ms"].to_numpy() > 0) | (rows["end_repeat_ms"].to_numpy() > 0)
        if is_doubtful.any():
            self.held.append(rows.filter(is_doubtful))
            rows = rows.filter(~is_doubtful)
        if rows.num_rows > 1:
            steps = np.diff(_first_time(rows, "ms"))
            # Rows that are whole cases have no id yet, and are compared within their process.
            ids = pc.coalesce(rows["case_id"], rows["process"]).combine_chunks()
            in_case = steps[flags(pc.equal(ids[1:], ids[:-1]))]
            self.forward_steps += int((steps > 0).sum())
            self.back_steps += int((steps < -JITTER_MS).sum())
            self.forward_steps_in_case += int((in_case > 0).sum())
            self.back_steps_in_case += int((in_case < 0).sum())
            if self.pair_count < SAMPLED_PAIRS and (rows["end_ms"].to_numpy() != NO_TIME).any():
                self._count_overlaps(rows[:SAMPLED_PAIRS])
        return rows

    def _count_overlaps(self, rows: pa.Table) -> None:
        cases, start, end = _case_numbers(rows), _first_time(rows, "ms"), rows["end_ms"].to_numpy()
        order = np.lexsort([start, cases])
        is_pair = np.diff(cases[order]) == 0
        self.pair_count += int(is_pair.sum())
        self.overlap_count += int((is_pair & (start[order][1:] + JITTER_MS < end[order][:-1])).sum())

    def settled(self) -> pa.Table | None:
        if not self.held:
            return None
        rows = pa.concat_tables(self.held)
        is_newest_first = (
            self.back_steps_in_case > self.forward_steps_in_case or self.back_steps > 0 == self.forward_steps
        )
        if is_newest_first:
            rows = rows.take(np.arange(rows.num_rows)[::-1])
        is_in_time_order = (self.forward_steps if is_newest_first else self.back_steps) == 0
        times, repeats = _first_time(rows, "ms"), _first_time(rows, "repeat_ms")
        cases = _case_numbers(rows)
        is_second = np.zeros(rows.num_rows, np.bool_)
        for night in _nights(times, np.flatnonzero(repeats)):
            if is_in_time_order and (np.diff(times[night]) < -JITTER_MS).sum() == 1 and self._has_order(cases[night]):
                is_second[night] = _after_step_back(times[night])
            else:
                for case in _by_case(night, cases):
                    is_second[case] = _after_step_back(times[case])
        if self.overlap_count <= PARALLEL_SHARE * self.pair_count and (rows["end_ms"].to_numpy() != NO_TIME).any():
            spans = np.stack([*_placed(rows, is_second), *_placed(rows, np.ones_like(is_second))], axis=1)
            for night in _nights(times, np.flatnonzero(spans[:, 0] != NO_TIME)):
                for case in _by_case(night, cases):
                    is_second[case] |= _would_overlap(spans[case].tolist())
        start, end = _placed(rows, is_second)
        return (
            rows.drop_columns(["start_ms", "end_ms"]).append_column("start_ms", [start]).append_column("end_ms", [end])
        )

    def _has_order(self, case_numbers: Integers) -> bool:
        """Two cases listed one after the other also step back once, so it takes other rows or interleaving to tell."""
        are_interleaved = int(np.count_nonzero(np.diff(case_numbers))) >= len(set(case_numbers))
        return are_interleaved or self.forward_steps + self.back_steps > 0

    def notes(self) -> list[str]:
        count = sum(rows.num_rows for rows in self.held)
        return [
            f"Rows in the hour that clocks repeat in autumn: {count:,}. Their order settled which pass each is in."
        ] * bool(count)


def _first_time(rows: pa.Table, suffix: str) -> Integers:
    start, end = (rows[f"{side}_{suffix}"].to_numpy() for side in ("start", "end"))
    return np.asarray(np.where(rows["start_ms"].to_numpy() == NO_TIME, end, start), np.int64)


def _case_numbers(rows: pa.Table) -> Integers:
    cases = pc.binary_join_element_wise(rows["process"], rows["case_id"].fill_null(""), "\n")
    return np.asarray(cases.combine_chunks().dictionary_encode().indices, np.int64)


def _by_case(night: Integers, cases: Integers) -> list[Integers]:
    by_case = night[np.argsort(cases[night], kind="stable")]
    return np.split(by_case, np.flatnonzero(np.diff(cases[by_case])) + 1)


def _placed(rows: pa.Table, is_second: Flags) -> tuple[Integers, Integers]:
    """The starts and the ends. A step that seems to end before it starts crossed the change."""
    first, end, end_repeat = (rows[name].to_numpy() for name in ("start_ms", "end_ms", "end_repeat_ms"))
    start = first + is_second * rows["start_repeat_ms"].to_numpy()
    start = np.where((end != NO_TIME) & (start > end + end_repeat), first, start)
    moves_along = rows["has_duration"].to_numpy() if "has_duration" in rows.column_names else False
    return start, end + np.where((start == NO_TIME) | moves_along, is_second, end < start) * end_repeat


def _would_overlap(spans: list[list[int]]) -> Flags:
    """Which steps of one case must be in the second pass, if they follow one another.

    Each has its start and end as placed so far, then as they would be in the second pass.
    """
    taken = [(start, end) for start, end, later_start, _ in spans if start == later_start]
    is_moved, is_after_change = np.zeros(len(spans), np.bool_), False

    def overlaps(start: int) -> bool:
        return any(begun + JITTER_MS < start < ended - JITTER_MS for begun, ended in taken)

    for index, (start, end, later_start, later_end) in enumerate(spans):
        if start != later_start:
            is_after_change = is_moved[index] = is_after_change or (overlaps(start) and not overlaps(later_start))
            taken.append((later_start, later_end) if is_after_change else (start, end))
    return is_moved


def _nights(times: Integers, doubtful: Integers) -> list[Integers]:
    """The rows of each clock change, in source order."""
    by_time = doubtful[np.argsort(times[doubtful], kind="stable")]
    return [np.sort(night) for night in np.split(by_time, np.flatnonzero(np.diff(times[by_time]) > DAY_MS) + 1)]


def _after_step_back(times: Integers) -> Flags:
    steps = np.diff(times)
    if not len(steps) or steps.min() >= -JITTER_MS:
        return np.zeros(len(times), np.bool_)
    return np.arange(len(times)) > steps.argmin()
