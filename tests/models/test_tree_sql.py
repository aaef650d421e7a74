import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType as BoostedInput
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.tree import DecisionTreeRegressor

from dbml.errors import DbmlError
from dbml.learning.graphs import OPSETS, blend, by_process
from dbml.learning.parity import split_thresholds
from dbml.learning.runtime import INPUT_NAME, run_graph
from dbml.models.compiled import compile_model
from dbml.models.runtime import PARTS, TimeModel
from tests.oracle.lint import lint

NAMES = ["x", "y", "z"]


@pytest.fixture(scope="module")
def graphs():
    rng = np.random.default_rng(0)
    # The last column is too large for single precision to hold every whole number.
    features = (rng.normal(size=(600, 3)) * [1, 1e-3, 1e8]).astype(np.float32)
    target = np.sign(features).sum(axis=1) + rng.normal(size=600)
    with_gaps = np.where(rng.random(features.shape) < 0.2, np.nan, features)
    booster = xgboost.train({"max_depth": 4, "nthread": 1}, xgboost.DMatrix(with_gaps, target), 90)
    boosted = convert_xgboost(booster, initial_types=[(INPUT_NAME, BoostedInput([None, 3]))], target_opset=15)
    tree = DecisionTreeRegressor(random_state=0).fit(with_gaps, rng.normal(size=600))
    assert tree.get_depth() > 20
    deep = convert_sklearn(tree, "deep", [(INPUT_NAME, FloatTensorType([None, 3]))], target_opset=OPSETS)
    return boosted.SerializeToString(), deep.SerializeToString()


def model_of(graphs):
    boosted, deep = graphs
    parts = {"point": by_process(blend(boosted, deep, 0.3, 3), {2: deep}, 3)}
    parts |= {"low": by_process(boosted, {}, 3), "high": by_process(deep, {}, 3)}
    return TimeModel("xgboost", [*NAMES, "process_key"], parts, frozenset({1, 2}), key=7)


def probes(graphs):
    """Doubles on each threshold, on the two points where rounding to it begins, and a hair to each side of those."""
    rng = np.random.default_rng(1)
    columns = {}
    for column, name in enumerate(NAMES):
        singles = np.concatenate([split_thresholds(graph)[column] for graph in graphs]).astype(np.float32)
        edges = [(singles.astype(float) + np.nextafter(singles, np.float32(side))) / 2 for side in ("inf", "-inf")]
        values = np.concatenate([singles, *edges, *(edge * (1 + hair) for edge in edges for hair in (1e-12, -1e-12))])
        columns[name] = np.where(rng.random(3000) < 0.1, np.nan, rng.choice(values, 3000))
    return pd.DataFrame(columns).assign(moment_key=range(3000), process_key=rng.integers(1, 3, 3000))


def test_sql_answers_as_onnx_on_ties_gaps_deep_trees_and_joined_graphs(database, graphs):
    model, features = model_of(graphs), probes(graphs)
    with database.writing() as session:
        session.run_text(
            "create temp table dbml_work_features "
            "(x double precision, y double precision, z double precision, moment_key bigint, process_key bigint)"
        )
        session.insert("dbml_work_features", pa.Table.from_pandas(features))
        covered = {"model_key": [7, 7], "process_key": [1, 2], "kind": ["covered"] * 2, "subject": [0, 0]}
        session.insert("dbml_model_encodings", pa.table(covered))
        session.clear("dbml_work_outputs")
        session.run_text(compile_model(model, database.dialect))
        found = pd.read_sql("select * from dbml_work_outputs order by moment_key", session.connection)

    for part in PARTS:
        expected = run_graph(model.parts[part], features[model.feature_names].to_numpy(np.float32))
        np.testing.assert_allclose(found[part], expected, atol=1e-5)


def test_the_oracle_statement_passes_the_lint(graphs):
    assert list(lint(compile_model(model_of(graphs), "oracle"), set())) == []


def test_a_tampered_feature_name_never_reaches_sql(graphs):
    model = TimeModel("xgboost", ["x); drop table dbml_events; --"], dict.fromkeys(PARTS, graphs[0]), frozenset())

    with pytest.raises(DbmlError, match="damaged"):
        compile_model(model, "postgresql")
