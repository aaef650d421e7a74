"""Each family learns, and its ONNX export answers as it does."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from dbml.errors import DbmlError
from dbml.learning.families import boosting
from dbml.learning.parity import check_tree_parity
from dbml.learning.runtime import run_graph
from dbml.models.fitting import ModelSettings, fit_settings
from dbml.models.runtime import predict
from tests.support.training import made_up_problem

QUICK = {"xgboost": {"min_child_weight": 5, "learning_rate": 0.3}, "forest": {"n_estimators": 8, "max_features": 1.0}}
PROBLEM = made_up_problem(lambda rows: rows["smooth"] + rows["gappy"].isna(), processes=2)


def answers(model, problem=PROBLEM):
    return predict(model, problem.validation.rows, problem.events)


def error(model, problem=PROBLEM):
    return np.abs(answers(model, problem)["point"] - problem.validation.targets()).mean()


def tree_attributes(graph):
    return {attribute.name: attribute for attribute in graph.graph.node[0].attribute}


@pytest.fixture(scope="module")
def trees():
    return {
        family: fit_settings(ModelSettings(family, settings), PROBLEM).model() for family, settings in QUICK.items()
    }


@pytest.mark.parametrize("family", QUICK)
def test_trees_learn_from_missing_values_and_have_a_graph_for_each_quantile(trees, family):
    found, targets = answers(trees[family]), PROBLEM.validation.targets()

    assert set(trees[family].parts) == {"point", "low", "high"}
    assert error(trees[family]) < 0.15
    assert ((found["low"] <= targets) & (targets <= found["high"])).mean() > 0.7
    assert found["low"].mean() < found["point"].mean() < found["high"].mean()


def test_boosting_is_trimmed_to_its_best_round():
    noise = replace(made_up_problem(lambda rows: 0 * rows["smooth"]), parts=("point",))

    graph = fit_settings(ModelSettings("xgboost", QUICK["xgboost"]), noise).model().parts["point"]

    assert max(tree_attributes(onnx.load_from_string(graph))["nodes_treeids"].ints) < boosting.PATIENCE_ROUNDS


@pytest.mark.parametrize("family", QUICK)
@pytest.mark.parametrize("fault", ["missing values", "ties"])
def test_parity_refuses_an_export_that_is_wrong_only_on(trees, family, fault):
    right = trees[family].parts["point"]
    wrong = onnx.load_from_string(right)
    attributes = tree_attributes(wrong)
    if fault == "ties":
        swap = {b"BRANCH_LT": b"BRANCH_LEQ", b"BRANCH_LEQ": b"BRANCH_LT"}
        attributes["nodes_modes"].strings[:] = [swap.get(mode, mode) for mode in attributes["nodes_modes"].strings]
    else:
        sides = attributes["nodes_missing_value_tracks_true"].ints
        sides[:] = [1 - side for side in sides]
    ordinary = np.random.default_rng(0).uniform(0, 0.4, (50, 2)).astype(np.float32)
    assert run_graph(wrong.SerializeToString(), ordinary) == pytest.approx(run_graph(right, ordinary))

    with pytest.raises(DbmlError, match="does not answer as the fitted model"):
        check_tree_parity(wrong.SerializeToString(), lambda rows: run_graph(right, rows), ordinary)


def test_a_blend_by_process_is_one_simple_graph_that_oracle_can_load():
    problem = made_up_problem(lambda rows: rows["smooth"] * np.where(rows["process_key"] == 2, -1, 1), processes=2)
    problem = replace(problem, parts=("point",))
    settings = ModelSettings("xgboost", QUICK["xgboost"], 0.5, QUICK["forest"], own_process_keys=(1, 2, 99))

    model = fit_settings(settings, problem).refit(problem.training).model()

    assert (model.family, model.feature_names[-1]) == ("xgboost+forest by process", "process_key")
    assert error(model, problem) < 0.15
    graph = onnx.load_from_string(model.parts["point"])
    onnx.checker.check_model(graph)
    operators = {node.op_type for node in graph.graph.node}
    assert operators == {"TreeEnsembleRegressor", "Mul", "Add", "Gather", "Equal", "Where", "Identity"}
    assert_oracle_can_load(graph)


@pytest.mark.parametrize("family", QUICK)
def test_oracle_can_load_the_trees(trees, family):
    for part in trees[family].parts.values():
        assert_oracle_can_load(onnx.load_from_string(part))


def assert_oracle_can_load(graph):
    """By its documented limits; no server is asked."""
    assert graph.ir_version <= 9
    assert all(opset.version <= {"": 19, "ai.onnx.ml": 3}[opset.domain] for opset in graph.opset_import)
    assert [output.type.tensor_type.shape.dim[1].dim_value for output in graph.graph.output] == [1]
