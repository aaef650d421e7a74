"""Reads a column of durations as milliseconds. A bare number has the unit that its header or the user states."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.files.text import NO_TEXT, Flags, Integers, flags, without_null_words
from dbml.sources.numbers import read_amounts
from dbml.sources.times import NO_TIME
from dbml.times import DAY_MS, HOUR_MS, MINUTE_MS

_SPELLINGS = {
    1e-6: "ns nanos nanosecond nanoseconds",
    1e-3: "us μs micros microsecond microseconds",
    1: "ms msec msecs millis millisecond milliseconds",
    1000: "s sec secs second seconds",
    MINUTE_MS: "m min mins minute minutes",
    HOUR_MS: "h hr hrs hour hours",
    DAY_MS: "d day days",
}
UNIT_MS = {unit: ms for ms, units in _SPELLINGS.items() for unit in units.split()}
LONGEST_MS = 3650 * DAY_MS

# pandas.Timedelta is not used, as it misreads 1-02:03:04, PT1.5H and 1,5 h without an error.
AMOUNT = r"(\d+(?:[.,]\d+)?)"
WITH_UNIT = re.compile(rf"{AMOUNT} ?([^\W\d]+)[, ]*(?:and )?")
ISO_8601 = re.compile(r"p(?:0y)?(?:0m)?(\d[\d.,]*d)?(?:t([\d.,hms]+))?")
# Days come first as Slurm, Oracle, .NET, Python and PostgreSQL write them.
CLOCK = re.compile(r"\+?(?:(\d+)(?:[-. ]|:(?=.*:.*:)| days?,? \+?))??(\d+):([0-5]?\d)(?::([0-5]?\d))?([.,]\d+)?")


class Durations(NamedTuple):
    # NO_TIME where the cell is empty or unreadable.
    ms: Integers
    is_unreadable: Flags


def unit_in_header(header: str) -> str | None:
    """The unit of "elapsed_ms", "durationSeconds" or "Duration (min)", or of the first part of "Took (hh:mm)"."""
    if clock := re.search(r"\b(h|m)\1?:(mm|ss)\b", header, re.IGNORECASE):
        return clock[1].lower()
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())
    words = [re.sub("^(duration|elapsed|runtime)", "", word) for word in words]
    return next((word for word in reversed(words) if word in UNIT_MS), None)


def read_durations(
    texts: pa.Array, column: str, unit: str | None, decimal: str | None, likely: str | None
) -> Durations:
    """`decimal` is the mark that the user named, and `likely` the one that the format suggests."""
    texts = without_null_words(texts)
    amounts = read_amounts(texts, decimal, likely)
    if unit is None and (amounts > 0).any():
        raise _unknown_unit(column, texts.filter(amounts > 0)[0].as_py(), "seconds")
    ms = amounts * UNIT_MS[unit or "s"]
    spelled = pc.if_else(np.isnan(amounts), texts, NO_TEXT).dictionary_encode()
    found = [_spelled_ms(text.casefold(), column, unit) for text in spelled.dictionary.to_pylist()]
    ms = np.fmax(ms, np.array([*found, None], float)[spelled.indices.fill_null(-1).to_numpy()])
    is_read = np.abs(ms) < LONGEST_MS
    whole_ms = np.where(is_read, ms, 0).round().astype(np.int64)
    return Durations(np.where(is_read, whole_ms, NO_TIME), ~is_read & flags(texts.is_valid()))


def _spelled_ms(text: str, column: str, unit: str | None) -> float | None:
    if clock := CLOCK.fullmatch(text):
        days, first, second, third, fraction = (float(part.replace(",", ".")) for part in clock.groups("0"))
        first_ms = HOUR_MS if clock[1] or clock[4] else UNIT_MS.get(unit or "")
        if first_ms not in (HOUR_MS, MINUTE_MS):
            raise _unknown_unit(column, text, "minutes")
        return days * DAY_MS + (first + second / 60) * first_ms + (third + fraction) * 1000
    if iso := ISO_8601.fullmatch(text):
        text = "".join(iso.groups(""))
    elif text.startswith("p"):
        return None
    # 1,200 ms may be either 1.2 or 1200, so a comma before three digits stays unread.
    if not text or WITH_UNIT.sub("", text) or re.search(r"[1-9]\d*,\d{3}\D", text):
        return None
    return sum(float(n.replace(",", ".")) * UNIT_MS.get(word, np.nan) for n, word in WITH_UNIT.findall(text))


def _unknown_unit(column: str, example: str, likely: str) -> DbmlError:
    return DbmlError(
        f"the duration {example} in {column} has no unit. Give the unit of its first number, as in "
        f"--map 'duration={column}:{likely}'. The units are milliseconds, seconds, minutes, hours and days."
    )
