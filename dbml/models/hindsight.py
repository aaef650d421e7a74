"""Finds attributes that were filled in once their case had ended, which an export copies onto its earlier rows.

Each sign is something that could not be seen if the value had been known when its row was written.
"""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from dbml.sources.statuses import SPELLINGS, plain_status

Floats = NDArray[np.float64]

LEAST_CASES = 10
# A sign may fail in this share of the cases, since no log is quite clean.
SLIP_SHARE = 0.02
LUCK = 0.01
NEWEST_COUNT = 10
NEIGHBOUR_COUNT = 10
MOST_GRADES = 10
UNITS_MS = (1, 1000, 60_000, 3_600_000, 86_400_000)
LENGTHS = ("gross_ms", "net_ms")
END_WORDS = {"result", "outcome", "verdict", "conclusion", "final", "status", "duration", "elapsed", "runtime", "took"}
END_WORDS |= {"end", "ended", "finished", "completed", "closed", "resolved", "resolution", "exit", "breached", "late"}
BEFOREHAND_WORDS = {"previous", "prev", "prior", "last", "planned", "expected", "estimated", "scheduled", "target"}
BEFOREHAND_WORDS |= {"due", "max", "limit", "parent", "upstream", "month", "quarter", "year", "week", "marital"}
SETTING_WORDS = {"wait", "sleep", "pause", "timeout", "window"}
OUTCOMES = {word for word, meaning in SPELLINGS.items() if meaning in {"complete", "warning", "error", "cancelled"}}
OUTCOMES |= {"late", "on_time", "met", "missed", "breached", "partial", "retried", "restarted"}


def is_hindsight(name: str, values: pd.Series, events: pd.DataFrame, newest: pd.DataFrame) -> bool:
    """`values` has the latest value at each of `events`, which are of finished cases.

    `newest` has a row for each of the latest cases to start, newest first: its first value, event_count and is_open.
    """
    rows = events.assign(value=values.astype(object), is_error=events["event_type"] == "error")
    by_case = rows.groupby("case_key", sort=False)
    cases = by_case.agg(gross_ms=("remaining_ms", "max"), net_ms=("net_ms", "max"), value_count=("value", "nunique"))
    firsts = rows[rows["value"].notna() & (rows["remaining_ms"] > 0)].drop_duplicates("case_key").set_index("case_key")
    if len(firsts) < LEAST_CASES:
        return False
    # An error at the value's own moment, or before it, could be known.
    to_come = rows[rows["is_error"] & (rows["remaining_ms"] < rows["case_key"].map(firsts["remaining_ms"]))]
    known = firsts[["value", "event_number"]].join(cases).assign(fails_later=firsts.index.isin(to_come["case_key"]))
    # An overrun is zero in most cases, and follows the length only in the others.
    unusual = known[known["value"] != known["value"].value_counts().idxmax()]
    return (
        _names_an_outcome(name, known)
        or _foretells_errors(known)
        or any(_measures_length(part["value"], part[length]) for part in (known, unusual) for length in LENGTHS)
        or any(_grades_length(known["value"], known[length], rows) for length in LENGTHS)
        or _measures_a_later_part(name, firsts, rows)
        or _is_missing_live(known, len(cases), newest)
    )


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower()))


def _names_an_outcome(name: str, known: pd.DataFrame) -> bool:
    """A step's own result differs between the rows of a case. That of the whole case does not."""
    words = _words(name)
    is_named = any(word.endswith(end) if len(end) > 4 else word == end for word in words for end in END_WORDS)
    is_outcome = known["value"].map(plain_status).isin(OUTCOMES).mean() > 0.5
    is_constant = (known["value_count"] > 1).mean() <= SLIP_SHARE
    return bool(is_constant and (is_named or is_outcome) and not words & BEFOREHAND_WORDS)


def _foretells_errors(known: pd.DataFrame) -> bool:
    """Some values go only with cases that have an error still to come, and these are most of such cases."""
    by_value = known.groupby("value")["fails_later"].agg(["mean", "sum"])
    foretold = by_value["sum"][(by_value["mean"] >= 1 - SLIP_SHARE) & (by_value["sum"] > 1)].sum()
    return bool(foretold > known["fails_later"].sum() / 2 and known["fails_later"].mean() ** foretold < LUCK**2)


def _measures_length(values: pd.Series, lengths: pd.Series) -> bool:
    """The length itself in some unit, give or take an overhead, or what was worked out from it, such as a bill."""
    numbers, lengths_ms = _numbers(values, lengths)
    return len(numbers) > 0 and (
        _equals_in_a_unit(numbers, lengths_ms) or bool(abs(stats.spearmanr(numbers, lengths_ms).statistic) > 0.999)
    )


def _measures_a_later_part(name: str, firsts: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """The length of a step that was still to come, or of all from some step on. A setting may fix one beforehand."""
    if _words(name) & (BEFOREHAND_WORDS | SETTING_WORDS):
        return False
    rows = rows.assign(wait_ms=-rows.groupby("case_key")["remaining_ms"].diff())
    later = rows[rows["remaining_ms"] < rows["case_key"].map(firsts["remaining_ms"])]
    ends = later[later["event_type"] == "complete"]
    parts = ends.groupby(["activity_key", "case_key"]).agg(own=("wait_ms", "sum"), rest=("remaining_ms", "min"))
    for _, part in parts.groupby(level="activity_key"):
        values = firsts["value"].reindex(part.index.get_level_values("case_key"))
        for lengths in (part["own"], part["rest"]) if 2 * len(part) > len(firsts) else ():
            numbers, lengths_ms = _numbers(values, lengths)
            if len(numbers) and _equals_in_a_unit(numbers, lengths_ms):
                return True
    return False


def _numbers(values: pd.Series, lengths: pd.Series) -> tuple[Floats, Floats]:
    """The values that are numbers and their lengths, or none if they are too few or too alike to compare."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64)
    is_number = np.isfinite(numbers)
    numbers, lengths_ms = numbers[is_number], lengths.to_numpy(np.float64)[is_number]
    if len(numbers) < max(LEAST_CASES, len(values) / 2) or len(np.unique(numbers)) < 3 or not stats.iqr(lengths_ms):
        return numbers[:0], lengths_ms[:0]
    return numbers, lengths_ms


def _equals_in_a_unit(numbers: Floats, lengths_ms: Floats) -> bool:
    spread, rounding = stats.iqr(lengths_ms), float(np.median(np.diff(np.unique(numbers))))
    return any(
        stats.iqr(numbers * unit - lengths_ms) <= np.clip(0.6 * rounding * unit, SLIP_SHARE * spread, spread / 4)
        for unit in UNITS_MS
    )


def _grades_length(values: pd.Series, lengths: pd.Series, rows: pd.DataFrame) -> bool:
    """Grades such as `late` cut the lengths sharply, right through their thick.

    A cause leaves an overlap or a gap, if not in the whole then in the part of the case that it acts on.
    """
    if values.nunique() > MOST_GRADES or not any(_clean_cuts(values, lengths)):
        return False
    waits = -rows.groupby("case_key")["remaining_ms"].diff()
    parts = waits.groupby([rows["case_key"], rows["activity_key"]]).sum().unstack().reindex(values.index)
    return all(all(_clean_cuts(values, parts[part])) for part in parts.dropna(axis="columns"))


def _clean_cuts(values: pd.Series, lengths: pd.Series) -> list[bool]:
    """If each value has a range of lengths to itself: for each border, whether it lies in the thick of them."""
    ordered = lengths.sort_values(kind="stable")
    ranks = ordered.groupby(values).transform("median").to_numpy()
    cuts = np.flatnonzero(np.diff(np.sort(ranks))) + 1
    if (ranks != np.sort(ranks)).sum() > 2 * SLIP_SHARE * np.minimum(cuts, len(ranks) - cuts).max(initial=0):
        return []
    return [_is_in_the_thick(np.log1p(ordered.to_numpy(np.float64)), int(cut)) for cut in cuts]


def _is_in_the_thick(ordered: Floats, cut: int) -> bool:
    reach = min(NEIGHBOUR_COUNT, cut // 3, (len(ordered) - cut) // 3)
    if reach < 2:
        return False
    below, across, above = np.diff(ordered[[cut - 3 * reach, cut - reach, cut + reach - 1, cut + 3 * reach - 1]])
    return bool(across <= 2 * max(below, above))


def _is_missing_live(known: pd.DataFrame, case_count: int, newest: pd.DataFrame) -> bool:
    """Open cases, or all the latest, lack what finished ones had by the same row, or hold a placeholder for it."""
    counts = known["value"].value_counts()
    unseen_share = (counts == 1).sum() / len(known)
    has_few_values = unseen_share < LUCK
    is_lacking = ~newest["value"].isin(counts.index) if has_few_values else _is_blank(newest["value"], known["value"])
    had_count = np.searchsorted(np.sort(known["event_number"]), newest["event_count"], side="right")
    chances = pd.Series((case_count - had_count + 1) / (case_count + 2), newest.index)
    is_due = chances < 0.5
    for group in (is_due & (newest["is_open"] == 1), is_due & (is_due.cumsum() <= NEWEST_COUNT)):
        lacking_count, count = is_lacking[group].sum(), group.sum()
        if lacking_count > count / 2 and stats.binom.sf(lacking_count - 1, count, chances[group].mean()) < LUCK:
            return True
    return False


def _is_blank(values: pd.Series, usual: pd.Series) -> pd.Series[bool]:
    """Where every finished case has a positive number, zero and -1 stand for "not yet"."""
    if (pd.to_numeric(usual, errors="coerce") > 0).all():
        return ~(pd.to_numeric(values, errors="coerce") > 0)
    return values.isna()
