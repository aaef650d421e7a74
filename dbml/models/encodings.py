"""Learns the lookup rows that turn activities and attributes into features. dbml_work_encodings describes them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.models.attributes import HINDSIGHT, encode_attributes, label_of
from dbml.models.features import Encoding, Encodings

MOST_EVENTS = 120_000
ACTIVITY_SLOTS = 64
LEAST_ACTIVITY_CASES = 3
# In standard errors. A chain's attribute must prove itself. A caseload has little else, so it takes the best.
CHAIN_EVIDENCE = 2
CASELOAD_EVIDENCE = -np.inf

CASELOAD_OPEN_CASES = 3
CASELOAD_BUSY_SHARE = 0.5
# Against a unit this small, a model's output is close to the square root of the time left.
CASELOAD_UNIT_SHARE = 0.01


def learn_encodings(session: Session, cases: pd.DataFrame, rng: np.random.Generator, known_ms: int) -> Encodings:
    """`cases` must leave out those that validate the model, since codes are made from outcomes.

    The latest cases to start by `known_ms` show which attributes a case has while it is open.
    """
    units = _caseload_units(session, cases)
    rows = [Encoding(process_key, "caseload", 0, None, unit_ms) for process_key, unit_ms in units.items()]
    for _, events in _sample_events(session, cases, rng).groupby("process_key"):
        process_key = int(events["process_key"].iloc[0])
        rows += _encode_process(session, process_key, events, process_key in units, known_ms)
    return rows


def hindsight_note(encodings: Encodings) -> str:
    """A sentence to follow others, or nothing."""
    names = ", ".join(sorted({repr(row.label) for row in encodings if row.kind == HINDSIGHT}))
    return names and f" Left out as hindsight, which a case does not show while it is open: {names}."


def reads_hindsight(earlier: Encodings, latest: Encodings) -> bool:
    """Whether an earlier model reads an attribute that the latest training has left out."""
    left_out = {(row.process_key, label_of(str(row.label))) for row in latest if row.kind == HINDSIGHT}
    return any((row.process_key, row.label) in left_out for row in earlier)


def _caseload_units(session: Session, cases: pd.DataFrame) -> dict[int, float]:
    """In a caseload, such as loans or tickets, many cases are open at once, and most of their time is waiting.

    Its latest finished cases are whichever the last batch of work closed, so they say little about the next one.
    """
    processes = (
        cases.assign(gross_ms=cases["ended_ms"] - cases["started_ms"])
        .groupby("process_key")
        .agg(
            total=("gross_ms", "sum"), mean=("gross_ms", "mean"), first=("started_ms", "min"), last=("ended_ms", "max")
        )
    )
    crowded = processes[processes["total"] >= CASELOAD_OPEN_CASES * (processes["last"] - processes["first"])]
    return {
        process_key: CASELOAD_UNIT_SHARE * mean_ms
        for process_key, mean_ms in zip(crowded.index.tolist(), crowded["mean"], strict=True)
        if session.value("training/cases#busy_share", process_key=process_key) < CASELOAD_BUSY_SHARE
    }


def _sample_events(session: Session, cases: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    shuffled = cases.sample(frac=1, random_state=rng)
    chosen = shuffled[shuffled["event_count"].cumsum() - shuffled["event_count"] < MOST_EVENTS]
    session.clear("dbml_work_requests")
    session.insert("dbml_work_requests", pa.table({"case_key": chosen["case_key"].to_numpy(np.int64)}))
    return session.frame("training/cases#events")


def _encode_process(
    session: Session, process_key: int, events: pd.DataFrame, is_caseload: bool, known_ms: int
) -> Iterator[Encoding]:
    if not is_caseload and events["attributes"].isna().all():
        return
    # Ranks, so that a few very long cases cannot set a code. Each case counts once, however often it repeats a step.
    events = events.assign(rank=events["remaining_ms"].rank(pct=True) - 0.5)
    by_case = events.groupby(["activity_key", "event_type", "case_key"])["rank"].mean()
    totals = by_case.groupby(["activity_key", "event_type"]).agg(["sum", "size"])
    codes = (totals["sum"] / (totals["size"] + 2)).rename("code")
    if is_caseload:
        common = codes[totals["size"] >= LEAST_ACTIVITY_CASES].reset_index()
        for activity_key, event_type, code in common.itertuples(index=False):
            yield Encoding(process_key, "activity", activity_key, event_type, code)
        case_counts = events.groupby("activity_key")["case_key"].nunique()
        for slot, activity_key in enumerate(case_counts.nlargest(ACTIVITY_SLOTS).index.tolist()):
            yield Encoding(process_key, "landmark", activity_key, None, slot)
    least_evidence = CASELOAD_EVIDENCE if is_caseload else CHAIN_EVIDENCE
    unexplained = events["rank"] - events.join(codes, on=["activity_key", "event_type"])["code"]
    newest = session.frame("training/cases#newest_events", process_key=process_key, known_ms=known_ms)
    ignored = session.settings.ignored_attributes
    yield from encode_attributes(process_key, events.assign(outcome=unexplained), newest, ignored, least_evidence)
