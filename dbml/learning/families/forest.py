"""Random forests, and a single tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestRegressor

from dbml.learning.families.family import Classifier, Dataset, Family, Parameters, QuantileFit, Range
from dbml.learning.graphs import OPSETS
from dbml.learning.parity import check_tree_parity
from dbml.learning.runtime import INPUT_NAME, Matrix, Numbers

DEFAULTS = {"n_estimators": 60, "max_leaf_nodes": 128, "min_samples_leaf": 10, "max_features": 0.3}
MOST_ROWS_PER_TREE, MOST_CLASSIFIER_ROWS_PER_TREE = 15_000, 10_000


class Tree(Family):
    classifier_defaults: ClassVar[Parameters] = {"max_leaf_nodes": 32, "min_samples_leaf": 20}
    classifier_ranges: ClassVar[Mapping[str, Range]] = {
        "max_leaf_nodes": Range(8, 256, log=True),
        "min_samples_leaf": Range(2, 60, log=True),
    }

    def fit_classifier(
        self, training: Dataset, stopping: Dataset | None, parameters: Parameters, rounds: int
    ) -> Classifier:
        return ForestClassifier.fit(training, {**parameters, "n_estimators": 1, "bootstrap": False})


class Forest(Family):
    classifier_defaults: ClassVar[Parameters] = {**DEFAULTS, "n_estimators": 50, "min_samples_leaf": 5}
    classifier_ranges: ClassVar[Mapping[str, Range]] = {**Tree.classifier_ranges, "max_features": Range(0.15, 0.6)}
    quantile_ranges: ClassVar[Mapping[str, Range]] = {
        "max_leaf_nodes": Range(16, 256, log=True),
        "min_samples_leaf": Range(3, 100, log=True),
        "max_features": Range(0.15, 0.6),
    }

    def fit_classifier(
        self, training: Dataset, stopping: Dataset | None, parameters: Parameters, rounds: int
    ) -> Classifier:
        most_rows = MOST_CLASSIFIER_ROWS_PER_TREE if len(training.targets) > MOST_CLASSIFIER_ROWS_PER_TREE else None
        return ForestClassifier.fit(training, {**parameters, "max_samples": most_rows})

    def fit_quantiles(self, fit: QuantileFit, parameters: Parameters) -> dict[str, bytes]:
        """The leaves hold quantiles, since the mean of a long-tailed time is a poor answer."""
        features, targets, importance, _ = fit.training
        forest = RandomForestRegressor(
            **{**DEFAULTS, **parameters}, max_samples=min(len(targets), MOST_ROWS_PER_TREE), random_state=fit.seed
        )
        # Splits are chosen by squared error, which a few extreme runs would otherwise decide.
        tamed = np.clip(targets, *np.quantile(targets, [0.03, 0.97]))
        forest.fit(features, tamed, sample_weight=importance)

        by_target = np.argsort(targets, kind="stable")
        features, targets, importance = features[by_target], targets[by_target], importance[by_target]
        levels = list(fit.quantiles.values())
        leaves = [_leaf_quantiles(tree.apply(features), targets, importance, levels) for tree in forest.estimators_]
        parts = {}
        for column, part in enumerate(fit.quantiles):
            for tree, (nodes, values) in zip(forest.estimators_, leaves, strict=True):
                tree.tree_.value[nodes, 0, 0] = values[:, column]
            parts[part] = _export(forest, fit.validation.features)
        return parts


@dataclass(frozen=True)
class ForestClassifier:
    forest: RandomForestRegressor
    is_log_odds: ClassVar[bool] = False
    rounds = None

    @classmethod
    def fit(cls, rows: Dataset, parameters: Parameters) -> ForestClassifier:
        # On labels of 0 and 1, squared error chooses the splits that Gini impurity would.
        return cls(RandomForestRegressor(**parameters, random_state=0).fit(rows.features, rows.targets, rows.weights))

    def predict(self, features: Matrix) -> Numbers:
        return np.asarray(self.forest.predict(features))

    def importance(self) -> Numbers:
        return np.asarray(self.forest.feature_importances_)

    def export(self, probes: Matrix) -> bytes:
        return _export(self.forest, probes)


def _leaf_quantiles(
    leaves: NDArray[np.int64], sorted_targets: Numbers, importance: Numbers, levels: list[float]
) -> tuple[NDArray[np.int64], Numbers]:
    """The leaves, and for each a row of the weighted quantiles of all the samples that reach it."""
    order = np.argsort(leaves, kind="stable")
    nodes, begins = np.unique(leaves[order], return_index=True)
    ends = np.append(begins[1:], len(order))
    total = np.append(0, np.cumsum(importance[order]))
    wanted = total[begins, None] + np.outer(total[ends] - total[begins], levels)
    places = np.clip(np.searchsorted(total, wanted) - 1, begins[:, None], ends[:, None] - 1)
    return nodes, sorted_targets[order[places]]


def _export(forest: RandomForestRegressor, features: Matrix) -> bytes:
    inputs = [(INPUT_NAME, FloatTensorType([None, features.shape[1]]))]
    converted = convert_sklearn(forest, "forest", inputs, target_opset=OPSETS)
    # skl2onnx sends every missing value to the right, wherever the tree learned to send it.
    nodes = {attribute.name: attribute.ints for attribute in converted.graph.node[0].attribute}
    goes_left = [tree.tree_.missing_go_to_left for tree in forest.estimators_]
    nodes["nodes_missing_value_tracks_true"][:] = [
        int(goes_left[tree][node]) for tree, node in zip(nodes["nodes_treeids"], nodes["nodes_nodeids"], strict=True)
    ]
    graph: bytes = converted.SerializeToString()
    check_tree_parity(graph, forest.predict, features)
    return graph
