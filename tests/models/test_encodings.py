"""Caseloads: many cases at once, mostly waiting, and told apart by their activities and attributes."""

import random
from collections import Counter
from itertools import count

import numpy as np
import pandas as pd
import pytest

from dbml.models.attributes import ATTRIBUTE_SLOTS
from dbml.models.encodings import ACTIVITY_SLOTS, learn_encodings
from dbml.models.features import compute_features, moments_at_events, moments_at_times, request_moments, use_encodings
from dbml.models.sampling import training_cases
from dbml.models.training import train
from dbml.monitoring.tick import score
from dbml.settings import Settings
from dbml.sources.load import load_table
from dbml.times import to_ms
from tests.support.logs import at, load, nightly_runs, run, select, select_frame

CASE_COUNT = 400
SPACING = 10
CUT = 300 * SPACING + 3
# Text that would break a query, a pattern or a JSON path if it were ever part of one.
DESK = 'desk\'s "name" $.[0]%'
DESK_MINUTES = {"l'été \\ 100%": 100, "north": 400}

_file_numbers = count()


def claim(number, start, desk, amount):
    """The desk sets the wait for a decision, and the amount the wait for payment. The verdict is hindsight."""
    decided = start + 30 + DESK_MINUTES[desk]
    paid = decided + round(amount / 10)
    first = {DESK: desk, "amount": f"{amount:.2f}", "verdict": "late" if paid - start > 350 else "prompt"}
    rows = [(start, "open", first), (start + 30, "check", {}), (decided, "decide", {}), (paid, "pay", {})]
    return [
        {"case_id": str(number), "activity": activity, "minute": minute, "process": "claims", **attributes}
        for minute, activity, attributes in rows
    ]


def claims():
    rng = random.Random(0)
    return [
        row
        for number in range(CASE_COUNT)
        for row in claim(number, number * SPACING, rng.choice(list(DESK_MINUTES)), rng.uniform(10, 3000))
    ]


def load_claims(database, rows, after=-1, until=10**6):
    table = pd.DataFrame([row for row in rows if after < row["minute"] <= until])
    table["occurred_at"] = table.pop("minute").map(at)
    load_table(database, table, f"claims{next(_file_numbers)}")


@pytest.fixture
def claims_database(new_database):
    with new_database(Settings(end_activities=["pay"], ignored_attributes=["VER*"])) as database:
        yield database


def encodings_at(database, minutes):
    with database.reading() as session:
        until_ms = to_ms(at(minutes))
        return learn_encodings(session, training_cases(session, until_ms), np.random.default_rng(0), until_ms)


def features_of(database, encodings, moments):
    with database.reading() as session:
        use_encodings(session, encodings)
        request_moments(session, moments)
        return compute_features(session)


def test_a_stored_model_predicts_from_attributes_of_earlier_rows(claims_database):
    load_claims(claims_database, claims())
    assert train(claims_database, at(6000)).is_promoted
    quick, slow = DESK_MINUTES
    fresh = claim("a", 6000, quick, 300) + claim("b", 6000, slow, 300) + claim("c", 6000, quick, 2700)
    load_claims(claims_database, fresh + claim("d", 6000, slow, 2700), until=6030)

    score(claims_database, at(6030))

    board = select_frame(claims_database, "select remaining_seconds from dbml_predictions order by case_id")
    assert (board["remaining_seconds"] / 60).tolist() == pytest.approx([130, 430, 370, 670], abs=75)


def test_later_rows_change_no_encoding_and_no_feature(claims_database):
    rows = claims()
    load_claims(claims_database, rows, until=CUT)
    encodings = encodings_at(claims_database, CUT)
    cases = np.array(select(claims_database, "select case_key, event_count from dbml_case_facts"))
    requests = [
        moments_at_times(cases[:, 0], np.full(len(cases), to_ms(at(CUT)))),
        moments_at_events(np.repeat(*cases.T), np.concatenate([np.arange(size) + 1 for size in cases[:, 1]])),
    ]
    before = [features_of(claims_database, encodings, moments) for moments in requests]

    changed_minds = [{**row, "amount": "1"} if row["minute"] > CUT else row for row in rows]
    load_claims(claims_database, changed_minds, after=CUT)

    assert encodings_at(claims_database, CUT) == encodings
    assert {row.kind: row.label for row in encodings if row.kind in {"text", "number"}} == {
        "text": '"desk\'s \\"name\\" $.[0]%":"',
        "number": '"amount":"',
    }
    assert sum(row.kind == "text" for row in encodings) == 1
    for moments, expected in zip(requests, before, strict=True):
        assert len(expected) > 20
        assert expected[["attribute_0", "attribute_1", "activity"]].notna().all(axis=None)
        pd.testing.assert_frame_equal(features_of(claims_database, encodings, moments), expected)
    assert len(before[0].filter(like="attribute_").columns) == ATTRIBUTE_SLOTS
    assert len(before[0].filter(like="since_landmark_").columns) == ACTIVITY_SLOTS


def test_an_unknown_text_and_an_unreadable_number_are_missing(claims_database):
    amounts = ["n/a", "2024-03-04", "1.2.3", "9" * 60]
    odd = [{**claim(f"odd{amount}", CUT, "north", 1)[0], DESK: 'new "desk"', "amount": amount} for amount in amounts]
    load_claims(claims_database, claims() + odd, until=CUT)
    keys = np.array(select(claims_database, "select case_key from dbml_cases where case_id like 'odd%'"))[:, 0]

    features = features_of(claims_database, encodings_at(claims_database, CUT), moments_at_events(keys, keys * 0 + 1))

    assert features[["attribute_0", "attribute_1"]].isna().to_numpy().tolist() == [[True, True]] * len(amounts)


def test_a_caseload_needs_no_attributes(claims_database):
    rows = [{name: row[name] for name in ("case_id", "activity", "minute", "process")} for row in claims()[:400]]
    load_claims(claims_database, rows)

    kinds = Counter(row.kind for row in encodings_at(claims_database, CUT))

    assert kinds == {"caseload": 1, "activity": 4, "landmark": 4}


def test_chains_are_no_caseloads_even_when_their_runs_overlap(database):
    overlapping = [row for number in range(40) for row in run(number, number, {"build": 10, "test": 10}, "ci")]
    load(database, overlapping + nightly_runs(10, {"extract": 10}))

    assert encodings_at(database, 10**5) == []
