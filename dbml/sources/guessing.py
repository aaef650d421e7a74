"""Guesses from their values which columns hold a log's fields, where the headers do not say."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.columns import EVENT_ALIASES, match_columns
from dbml.sources.durations import unit_in_header
from dbml.sources.files.text import Integers, TextBatch, without_null_words
from dbml.sources.statuses import UNKNOWN, StatusReader, is_coded
from dbml.sources.times import NO_TIME, TimeReader

SAMPLE_ROWS = 2000
# A pattern holds if this share of the rows shows it.
MOST = 0.9
# A step comes once in a run, or twice where its start and its end are rows of their own. Retries add some.
SINGLE_SHARE = {True: 0.8, False: 0.35}


def guess_columns(batch: TextBatch, mapped: Mapping[str, str]) -> dict[str, str]:
    """As --map takes them, with the user's own. Empty if no column holds times."""
    columns = {name: without_null_words(batch.column(name)[:SAMPLE_ROWS]) for name in batch.cells.column_names}
    times = {name: ms for name, texts in columns.items() if (ms := _times(texts)) is not None}
    if not times:
        return {}
    guess = _time_fields(times, [name for name in columns if name not in times and unit_in_header(name)])
    if {"occurred_at", "started_at", "ended_at"} & mapped.keys():
        guess = {}
    are_steps, statuses = "occurred_at" not in guess | dict(mapped), StatusReader({})
    used = {*times, *guess.values(), *mapped.values()}
    names = {name: texts for name, texts in columns.items() if name not in used and not texts.null_count}
    names = {
        name: texts for name, texts in names.items() if not is_coded(name) and UNKNOWN in statuses.codes_of(texts, "")
    }
    guess |= _name_fields(names, min(times.values(), key=lambda ms: (ms == NO_TIME).sum()), are_steps)
    for field in ("process", "case_id", "activity"):
        if header := _by_header(list(names), field):
            guess = {other: column for other, column in guess.items() if column != header} | {field: header}
    return guess | dict(mapped) if are_steps or "case_id" in guess | dict(mapped) else {}


def _times(texts: pa.Array) -> Integers | None:
    """Short numbers and bare dates are more often ids and labels."""
    if not pc.any(pc.match_substring_regex(texts, r"\d[:.]\d\d[:.]\d|\d:\d\d|^\d{10,}")).as_py():
        return None
    for order in (None, "dmy"):
        try:
            times = TimeReader(ZoneInfo("UTC"), order).read(texts)
        except DbmlError:
            continue
        return times.ms if times.is_unreadable.mean() < 1 - MOST and (times.ms != NO_TIME).any() else None
    return None


def _time_fields(times: dict[str, Integers], durations: list[str]) -> dict[str, str]:
    """The start is the last time to come before the end, since a row may also say when it was queued."""

    def comes_before(first: str, second: str) -> bool:
        are_set = (times[first] != NO_TIME) & (times[second] != NO_TIME)
        gaps = (times[second] - times[first])[are_set]
        return bool((gaps > 0).any() and (gaps >= 0).mean() >= MOST)

    ordered = sorted(times, key=lambda name: sum(comes_before(other, name) for other in times))
    if len(ordered) > 1 and comes_before(*ordered[-2:]):
        return {"started_at": ordered[-2], "ended_at": ordered[-1]}
    return {"started_at": ordered[0], "duration": durations[0]} if durations else {"occurred_at": ordered[0]}


def _name_fields(columns: dict[str, pa.Array], ms: Integers, are_steps: bool) -> dict[str, str]:
    """A run's rows lie close together in time, its steps differ, and it has one process."""
    frame, size = pa.table({"": ms, **columns}).to_pandas(), len(ms)
    counts = {name: frame[name].nunique() for name in columns}
    repeating = [name for name in columns if 1 < counts[name] <= size / 2]
    words = [name for name in columns if counts[name] <= size / 2 and frame[name].str.contains(r"[^\W\d]").all()]
    spread = {name: np.median(frame.groupby(name)[""].agg(np.ptp)) for name in repeating}
    for run in sorted(repeating, key=spread.__getitem__):
        kinds = {name: frame.groupby(run)[name].nunique() for name in words if name != run}
        steps = [
            name for name in kinds if kinds[name].sum() >= SINGLE_SHARE[are_steps] * size and kinds[name].max() > 1
        ]
        if steps:
            processes = sorted(
                (name for name in kinds if kinds[name].max() == 1 and counts[name] < counts[run]),
                key=counts.__getitem__,
            )
            found = {"case_id": run, "activity": max(steps, key=lambda name: kinds[name].sum())}
            return found | ({"process": processes[-1]} if processes else {})
    return {"process": max(words, key=counts.__getitem__), "case_id": ""} if words and are_steps else {}


def _by_header(names: list[str], field: str) -> str:
    try:
        return match_columns(names, {field: EVENT_ALIASES[field]}, {}).header(field)
    except DbmlError:
        return ""
