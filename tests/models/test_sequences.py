"""Sequence models read each case once, see nothing after a moment, and take input of any shape."""

from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbml.errors import DbmlError
from dbml.learning.sequences import WINDOW, Sequences
from dbml.models.fitting import ModelSettings, fit_settings
from dbml.models.runtime import predict
from dbml.models.sequences import read_events, to_sequences, window_start
from tests.support.logs import event, load, run
from tests.support.training import made_up_problem

# Only a case's first log row tells which way it goes.
PROBLEM = made_up_problem(lambda rows: rows["first_activity"] - 1.5 + 0.3 * rows["smooth"])


@pytest.fixture(scope="module", params=["lstm", "gru", "transformer"])
def model(request):
    pytest.importorskip("torch")
    return fit_settings(ModelSettings(request.param, {"width": 16, "learning_rate": 0.02}), PROBLEM).model()


@settings(max_examples=30)
@given(st.lists(st.integers(1, 3 * WINDOW), min_size=1, max_size=5), st.booleans())
def test_every_moment_gets_the_rows_of_its_own_window(lengths, is_training):
    rng = np.random.default_rng(0)
    positions = np.concatenate([np.arange(length) for length in lengths])
    lasts = rng.integers(len(positions), size=40)
    firsts = lasts - positions[lasts] + window_start(positions[lasts])
    rows = np.arange(len(positions))
    sequences = Sequences(rows, rows[:, None], firsts, lasts, np.arange(40)[:, None])

    seen, passes = [], 0
    for moments, inputs in sequences.batches(700, rng if is_training else None):
        passes += len(inputs["activities"])
        lines, columns = np.divmod(inputs["places"], inputs["activities"].shape[1])
        for moment, line, column in zip(moments, lines, columns, strict=True):
            assert inputs["activities"][line, : column + 1].tolist() == list(range(firsts[moment], lasts[moment] + 1))
            assert min(positions[lasts[moment]], WINDOW // 2) <= column < WINDOW
        seen += inputs["features"][:, 0].tolist()

    assert sorted(seen) == list(range(40))
    assert passes == len(set(firsts))


def test_the_input_of_stored_models_keeps_its_meaning(database):
    rows = [(0, "start"), (1, "warning"), (3, "error"), (4, "progress"), (6, "complete")]
    load(database, [event(1, minutes, kind, "a") for minutes, kind in rows])
    moments = pd.DataFrame({"case_key": [1], "seen_number": [5]})
    with database.reading() as session:
        sequences = to_sequences(read_events(session, moments), moments, np.zeros((1, 1), np.float32))

    ((_, inputs),) = sequences.batches(100)

    assert (WINDOW, list(inputs)) == (512, ["activities", "measures", "places", "features"])
    expected = [[1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 60, 60], [0, 0, 1, 0, 120, 180], [0, 0, 0, 0, 60, 240]]
    np.testing.assert_equal(inputs["measures"][0], [[*row, np.nan] for row in (*expected, [0, 1, 0, 0, 120, 360])])


def test_a_late_moment_reads_the_same_rows_alone_as_in_company(database):
    load(database, run("long", 0, {f"step{number}": 1 + number % 3 for number in range(450)}))
    moments = pd.DataFrame({"case_key": 1, "seen_number": [3, 800, 890]})

    def window(chosen):
        with database.reading() as session:
            events = read_events(session, chosen)
        sequences = to_sequences(events, moments[1:2], np.zeros((1, 1), np.float32))
        return len(events), next(sequences.batches(WINDOW))[1]

    (count_alone, alone), (_, in_company) = window(moments[1:2]), window(moments)

    assert count_alone <= WINDOW + 1
    np.testing.assert_equal(alone, in_company)


def test_a_network_remembers_earlier_rows_and_reads_the_features(model):
    found = predict(model, PROBLEM.validation.rows, PROBLEM.events)

    assert np.abs(found["point"] - PROBLEM.validation.targets()).mean() < 0.12
    assert found["low"].mean() < found["point"].mean() < found["high"].mean()


def test_later_rows_and_other_cases_change_nothing(model):
    moments = PROBLEM.validation.rows.reset_index(drop=True)
    together = predict(model, moments, PROBLEM.events)

    for number in (0, 8, 21):
        moment = moments[number : number + 1]
        known = PROBLEM.events[PROBLEM.events["event_number"] <= moment["seen_number"].item()]
        np.testing.assert_allclose(predict(model, moment, known), together[number : number + 1], atol=1e-5)


def test_unseen_activities_and_a_far_longer_case_score_sensibly(model):
    numbers = np.arange(3000) + 1
    events = PROBLEM.events.iloc[numbers * 0].assign(
        event_number=numbers, activity_key=numbers + 100, age_seconds=numbers * 1e5, row_count=1e12
    )
    moments = PROBLEM.training.rows.iloc[[0] * 4].assign(seen_number=[1, 7, WINDOW, 3000], smooth=[0, np.nan, 1e30, 0])

    found = predict(model, moments, events)

    assert np.abs(found["point"]).max() <= 1.5 * np.abs(PROBLEM.training.targets()).max()


def test_parity_refuses_an_export_with_a_frozen_shape():
    pytest.importorskip("torch")
    from dbml.learning.families import deep
    from dbml.learning.families.networks import Design, Network

    sequences = to_sequences(PROBLEM.events, PROBLEM.training.rows, PROBLEM.training.matrix())
    network = Network(Design("gru", 8, 2, 0.01), sequences, 3)
    right = deep.export(network, sequences)
    deep.check_shapes(right, network, sequences)

    for axis, size in enumerate(deep.EXPORT_SHAPE):
        frozen = onnx.load_from_string(right)
        frozen.graph.input[0].type.tensor_type.shape.dim[axis].dim_value = size
        with pytest.raises(DbmlError, match="does not answer as the fitted model"):
            deep.check_shapes(frozen.SerializeToString(), network, sequences)


def test_a_trial_stops_when_its_time_is_spent():
    pytest.importorskip("torch")
    shares = iter([0.4, 0.8, 1.2])
    problem = replace(PROBLEM, parts=("point",), time_spent=lambda: next(shares))

    model = fit_settings(ModelSettings("gru", {"width": 8}), problem).model()

    assert next(shares, None) is None
    assert list(predict(model, PROBLEM.validation.rows, PROBLEM.events)) == ["point"]
