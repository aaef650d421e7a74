"""Picks the attributes that foretell a process's remaining time, and gives their common values a code."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from dbml.models.features import Encoding
from dbml.models.hindsight import is_hindsight

ATTRIBUTE_SLOTS = 12
MOST_CANDIDATES = 100
LONGEST_LABEL = 100
LEAST_VALUE_CASES = 30
NUMBER_BINS = 10
PLAIN_NUMBER = r"-?[0-9]*[.]?[0-9]+"
CHECKING_SHARE = 0.3
HINDSIGHT = "hindsight"


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str
    evidence: float


def encode_attributes(
    process_key: int, events: pd.DataFrame, newest: pd.DataFrame, ignored: Sequence[str], least_evidence: float
) -> Iterator[Encoding]:
    """`events` has case_key, attributes and outcome, in the order of their cases' starts and then their own.

    `newest` has the first events of the latest cases to start, whether or not they have ended.
    """
    values = _latest_values(events, ignored)
    candidates = [max(_candidates(values[name], events), key=lambda found: found.evidence) for name in values]
    convincing = [candidate for candidate in candidates if candidate.evidence > least_evidence]
    live = _latest_values(newest, ignored).reindex(columns=values.columns).astype(object)
    firsts = live.groupby(newest["case_key"], sort=False).first()
    latest = newest.groupby("case_key", sort=False).agg(event_count=("event_number", "max"), is_open=("is_open", "max"))
    slots = list(range(ATTRIBUTE_SLOTS))
    for chosen in sorted(convincing, key=lambda found: -found.evidence):
        if not slots:
            break
        if is_hindsight(chosen.name, values[chosen.name], events, latest.assign(value=firsts[chosen.name])):
            yield Encoding(process_key, HINDSIGHT, 0, chosen.name, None)
            continue
        slot = slots.pop(0)
        yield Encoding(process_key, chosen.kind, slot, label_of(chosen.name), None)
        if chosen.kind == "text":
            for value, code in _codes(values[chosen.name], events).items():
                if len(label := _as_stored(str(value))) <= LONGEST_LABEL:
                    yield Encoding(process_key, "value", slot, label, code)


def label_of(name: str) -> str:
    """What comes before an attribute's value in a row's JSON."""
    return f'"{_as_stored(name)}":"'


def _latest_values(events: pd.DataFrame, ignored: Sequence[str]) -> pd.DataFrame:
    """A column for each attribute, holding at each event the last value that its case had shown."""
    numbers, texts = pd.factorize(events["attributes"].fillna("{}"))
    objects = [json.loads(text) for text in texts]
    names = pd.Series([name for members in objects for name in members], dtype=object).value_counts().index
    usable = [
        name
        for name in names
        if len(_as_stored(name)) <= LONGEST_LABEL
        and not any(fnmatchcase(name.lower(), pattern.lower()) for pattern in ignored)
    ]
    distinct = pd.DataFrame(objects, columns=usable[:MOST_CANDIDATES], dtype="category")
    return distinct.take(numbers).set_axis(events.index).groupby(events["case_key"]).ffill()


def _candidates(values: pd.Series[str], events: pd.DataFrame) -> Iterator[Candidate]:
    """Digits may be an amount or somebody's id, so they are tried as both."""
    yield Candidate(str(values.name), "text", _evidence(values, events))
    texts = values.cat.categories.astype(str)
    if len(texts) > NUMBER_BINS and (is_number := texts.str.fullmatch(PLAIN_NUMBER)).mean() >= 0.9:
        numbers = values.map(dict(zip(texts[is_number], texts[is_number].astype(float), strict=True))).astype(float)
        # Each bin must hold enough of the earlier cases to get a code.
        bins = np.clip(events["case_key"][numbers.notna()].nunique() // (3 * LEAST_VALUE_CASES), 2, NUMBER_BINS)
        yield Candidate(str(values.name), "number", _evidence(np.ceil(numbers.rank(pct=True) * bins), events))


def _evidence(values: pd.Series, events: pd.DataFrame) -> float:
    """In standard errors, how well codes learned from the earlier cases agree with the outcomes of the later ones."""
    case_numbers = pd.factorize(events["case_key"])[0]
    is_later = case_numbers > (1 - CHECKING_SHARE) * case_numbers.max()
    codes = values[is_later].map(_codes(values[~is_later], events[~is_later])).astype(float).fillna(0)
    outcomes = events["outcome"][is_later]
    agreement = ((codes - codes.mean()) * (outcomes - outcomes.mean())).groupby(case_numbers[is_later]).sum()
    return (
        float(agreement.sum() / np.sqrt((agreement**2).sum())) if codes.nunique() > 1 and agreement.any() else -np.inf
    )


def _codes(values: pd.Series, events: pd.DataFrame) -> pd.Series[float]:
    """The mean outcome of each common value, pulled towards none. A rare one would only give its cases away."""
    by_case = events["outcome"].groupby([values, events["case_key"]], observed=True).mean()
    totals = by_case.groupby(level=0, observed=True).agg(["sum", "size"])
    return (totals["sum"] / (totals["size"] + LEAST_VALUE_CASES))[totals["size"] >= LEAST_VALUE_CASES]


def _as_stored(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
