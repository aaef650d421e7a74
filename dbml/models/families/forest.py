"""A random forest whose leaves hold quantiles, since the mean of a long-tailed time is a poor answer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestRegressor

from dbml.models.families.graphs import OPSETS
from dbml.models.families.problem import Problem, Settings
from dbml.models.parity import check_parity
from dbml.models.runtime import INPUT_NAME

if TYPE_CHECKING:
    from optuna import Trial

SETTINGS = {"n_estimators": 60, "max_leaf_nodes": 128, "min_samples_leaf": 10, "max_features": 0.3}
MOST_ROWS_PER_TREE = 15_000


@dataclass(frozen=True)
class Forest:
    def fit(self, problem: Problem, settings: Settings) -> dict[str, bytes]:
        samples = problem.training
        features, targets, importance = samples.matrix(), samples.targets(), samples.weights()
        forest = RandomForestRegressor(
            **{**SETTINGS, **settings}, max_samples=min(len(targets), MOST_ROWS_PER_TREE), random_state=problem.seed
        )
        # Splits are chosen by squared error, which a few extreme runs would otherwise decide.
        tamed = np.clip(targets, *np.quantile(targets, [0.03, 0.97]))
        forest.fit(features, tamed, sample_weight=importance)

        by_target = np.argsort(targets, kind="stable")
        features, targets, importance = features[by_target], targets[by_target], importance[by_target]
        levels = list(problem.quantiles.values())
        leaves = [_leaf_quantiles(tree.apply(features), targets, importance, levels) for tree in forest.estimators_]
        parts = {}
        for column, part in enumerate(problem.quantiles):
            for tree, (nodes, values) in zip(forest.estimators_, leaves, strict=True):
                tree.tree_.value[nodes, 0, 0] = values[:, column]
            parts[part] = export_forest(forest, problem.validation.matrix())
        return parts

    def refit(self, problem: Problem, settings: Settings, fitted: dict[str, bytes]) -> dict[str, bytes]:
        return self.fit(problem, settings)

    def suggest(self, trial: Trial) -> Settings:
        return {
            "max_leaf_nodes": trial.suggest_int("forest_leaves", 16, 256, log=True),
            "min_samples_leaf": trial.suggest_int("forest_leaf_size", 3, 100, log=True),
            "max_features": trial.suggest_float("forest_feature_share", 0.15, 0.6),
        }


def _leaf_quantiles(
    leaves: NDArray[np.int64], sorted_targets: NDArray[np.float64], importance: NDArray[np.float64], levels: list[float]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The leaves, and for each a row of the weighted quantiles of all the samples that reach it."""
    order = np.argsort(leaves, kind="stable")
    nodes, begins = np.unique(leaves[order], return_index=True)
    ends = np.append(begins[1:], len(order))
    total = np.append(0, np.cumsum(importance[order]))
    wanted = total[begins, None] + np.outer(total[ends] - total[begins], levels)
    places = np.clip(np.searchsorted(total, wanted) - 1, begins[:, None], ends[:, None] - 1)
    return nodes, sorted_targets[order[places]]


def export_forest(forest: RandomForestRegressor, features: NDArray[np.float32]) -> bytes:
    inputs = [(INPUT_NAME, FloatTensorType([None, features.shape[1]]))]
    converted = convert_sklearn(forest, "forest", inputs, target_opset=OPSETS)
    # skl2onnx sends every missing value to the right, wherever the tree learned to send it.
    nodes = {attribute.name: attribute.ints for attribute in converted.graph.node[0].attribute}
    goes_left = [tree.tree_.missing_go_to_left for tree in forest.estimators_]
    nodes["nodes_missing_value_tracks_true"][:] = [
        int(goes_left[tree][node]) for tree, node in zip(nodes["nodes_treeids"], nodes["nodes_nodeids"], strict=True)
    ]
    graph: bytes = converted.SerializeToString()
    check_parity(graph, forest.predict, features)
    return graph
