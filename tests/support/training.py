"""Small problems that a model can learn, with and without a database."""

import numpy as np
import pandas as pd
import pytest
from onnx import TensorProto, helper

from dbml.learning import registry
from dbml.models import storage
from dbml.models.fitting import SplitSamples
from dbml.models.replay import Errors
from dbml.models.runtime import PARTS, TimeModel
from dbml.models.sampling import Samples
from tests.support.logs import run, select

SPACING_MINUTES = 420
ROWS_PER_CASE = 6

# For slow tests, whose SQL other tests run on every database.
on_one_database = pytest.mark.parametrize("dialect", ["sqlite"], indirect=True)


def day_and_night_runs(numbers, process="orders", night_factor=3):
    """Runs that start in the first half of a day are slower, which recent runs do not show but the hour does."""
    events = []
    for number in numbers:
        start = number * SPACING_MINUTES
        factor = night_factor if start % 1440 < 720 else 1
        steps = {"extract": 20 * factor + number * 7 % 3, "load": 10 * factor + number * 5 % 4}
        events += run(f"run{number}", start, steps, process)
    return events


def made_up_problem(answer, case_count=150, processes=1):
    """`answer` takes the rows, and gives the right output for each. A fifth of `gappy` is missing."""
    rng = np.random.default_rng(0)
    count = case_count * ROWS_PER_CASE
    cases, numbers = np.divmod(np.arange(count), ROWS_PER_CASE)
    rows = pd.DataFrame(
        {
            "case_key": cases + 1,
            "process_key": cases % processes + 1,
            "seen_number": numbers + 1,
            "first_activity": rng.integers(1, 3, case_count)[cases],
            "smooth": rng.uniform(-1, 1, count),
            "gappy": np.where(rng.random(count) < 0.2, np.nan, rng.integers(5, size=count) / 10),
            "estimate_ms": 600_000.0,
            "scale_ms": 60_000.0,
            "weight": 1.0,
        }
    )
    samples = Samples(rows, ["smooth", "gappy"])
    rows["remaining_ms"] = samples.times_left(np.asarray(answer(rows), float) + rng.normal(0, 0.05, count))
    events = pd.DataFrame(
        {
            "case_key": rows["case_key"],
            "event_number": rows["seen_number"],
            "activity_key": np.where(numbers == 0, rows["first_activity"], numbers + 2),
            "type_number": 1,
            "gap_seconds": 60.0,
            "age_seconds": numbers * 60.0,
            "row_count": np.nan,
        }
    )
    is_earlier = rows["case_key"] <= 0.8 * case_count
    return SplitSamples(samples.of_cases(rows[is_earlier]), samples.of_cases(rows[~is_earlier]), 0.9, 0, events)


def constant_graph(value):
    """Format 1, spelled out: a float matrix named "features" in, and one column out."""
    constants = [
        helper.make_tensor(name, TensorProto.FLOAT, [1, 1], [v]) for name, v in (("zero", 0), ("value", value))
    ]
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["features", "zero", "value"], ["variable"])],
        "constant",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, 1])],
        [helper.make_tensor_value_info("variable", TensorProto.FLOAT, [None, 1])],
        constants,
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 15)]).SerializeToString()


def store_constant_model(database, value, feature="estimate_ms", fitted_cases=()):
    """Register a model that always answers `value`, and return its key."""
    parts = dict(zip(PARTS, map(constant_graph, (value, value - 0.1, value + 0.1)), strict=True))
    processes = frozenset(key for (key,) in select(database, "select process_key from dbml_processes"))
    cases = pd.DataFrame({"case_key": np.array(fitted_cases, np.int64), "is_held_out": 0})
    model = TimeModel("constant", [feature], parts, processes)
    new = storage.as_new_model(model, cases, {}, Errors(7, 70, 1.5, 2.5, 3.5, 0.875), 0)
    with database.writing() as session:
        return registry.register(session, new, "For a test.")
