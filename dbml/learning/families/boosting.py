"""The default family: XGBoost. Each quantile is its own model, as the converter and Oracle mishandle several."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import onnx
import xgboost
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from scipy.special import expit, logit

from dbml.cluster.boosting import Block, Rows, spread, train_booster
from dbml.cluster.executor import in_threads
from dbml.learning.families.family import Classifier, Dataset, Family, Parameters, QuantileFit, Range
from dbml.learning.parity import check_tree_parity
from dbml.learning.runtime import INPUT_NAME, Matrix, Numbers

MOST_ROUNDS = 300
PATIENCE_ROUNDS, CLASSIFIER_PATIENCE_ROUNDS = 40, 15
# One thread a fit: XGBoost's own wait for each other, and crawl on cores that a database also uses.
COMMON = {"nthread": 1, "subsample": 0.8}
# XGBoost smooths the quantile loss, so a row that is far off weighs little in a leaf and moves it slowly.
DEFAULTS = {"max_depth": 6, "learning_rate": 0.15, "min_child_weight": 30, "colsample_bytree": 0.7, "max_bin": 64}
# The ends of the interval rest on few cases each, so their trees are smaller.
INTERVAL_PARAMETERS = {"max_depth": 4, "learning_rate": 0.5, "min_child_weight": 50}
MEDIAN = 0.5


class Boosting(Family):
    quantile_ranges: ClassVar[Mapping[str, Range]] = {
        "max_depth": Range(3, 8),
        "learning_rate": Range(0.05, 0.3, log=True),
        "min_child_weight": Range(3.0, 300.0, log=True),
        "colsample_bytree": Range(0.3, 1.0),
    }
    classifier_ranges: ClassVar[Mapping[str, Range]] = {
        "max_depth": Range(2, 8),
        "learning_rate": Range(0.07, 0.25, log=True),
        "min_child_weight": Range(0.1, 30.0, log=True),
        "colsample_bytree": Range(0.3, 1.0),
    }
    classifier_defaults: ClassVar[Parameters] = {
        "max_depth": 6,
        "learning_rate": 0.1,
        "min_child_weight": 0.3,
        "colsample_bytree": 0.7,
    }

    def fit_quantiles(self, fit: QuantileFit, parameters: Parameters) -> dict[str, bytes]:
        """Each part adds trees until they stop helping on the validation rows."""
        fitting, stopping = _spread(fit.training, fit.validation)

        def fit_part(part: str) -> xgboost.Booster:
            # The median is judged as its users and the promotion gate judge it.
            error_sum = fit.error_sum if fit.quantiles[part] == MEDIAN else None
            chosen = _quantile_parameters(fit, part, parameters)
            return train_booster(chosen, fitting, MOST_ROUNDS, stopping, PATIENCE_ROUNDS, error_sum)

        return _fit_parts(fit_part, fit)

    def refit_quantiles(self, fit: QuantileFit, parameters: Parameters, fitted: dict[str, bytes]) -> dict[str, bytes]:
        """As many trees again."""
        (fitting,) = _spread(fit.training)

        def fit_part(part: str) -> xgboost.Booster:
            return train_booster(_quantile_parameters(fit, part, parameters), fitting, _tree_count(fitted[part]))

        return _fit_parts(fit_part, fit)

    def fit_classifier(
        self, training: Dataset, stopping: Dataset | None, parameters: Parameters, rounds: int
    ) -> Classifier:
        prior = (training.targets.sum() + 1) / (len(training.targets) + 2)
        chosen = {**COMMON, **parameters, "objective": "binary:logistic", "base_score": prior}
        if stopping is None:
            return BoostedClassifier(train_booster(chosen, _spread(training)[0], rounds))
        fitting, later = _spread(training, stopping)
        return BoostedClassifier(train_booster(chosen, fitting, MOST_ROUNDS, later, CLASSIFIER_PATIENCE_ROUNDS))


@dataclass(frozen=True)
class BoostedClassifier:
    booster: xgboost.Booster
    is_log_odds: ClassVar[bool] = True

    @property
    def rounds(self) -> int:
        return self.booster.num_boosted_rounds()

    def predict(self, features: Matrix) -> Numbers:
        return np.asarray(expit(self.booster.inplace_predict(features, predict_type="margin").astype(np.float64)))

    def importance(self) -> Numbers:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{number}", 0) for number in range(self.booster.num_features())], np.float64)

    def export(self, probes: Matrix) -> bytes:
        """As a regression on the log odds. To a classifier, the converter would add labels and a second column."""
        config = json.loads(self.booster.save_config())["learner"]["learner_model_param"]
        prior = float(config["base_score"].strip("[]"))
        regression = self.booster.copy()
        regression.set_param({"objective": "reg:squarederror", "base_score": float(logit(prior))})
        return _export(regression, probes)


def _fit_parts(fit_part: Callable[[str], xgboost.Booster], fit: QuantileFit) -> dict[str, bytes]:
    boosters = list(in_threads(fit_part, fit.quantiles, len(fit.quantiles)))
    return {
        part: _export(booster, fit.validation.features) for part, booster in zip(fit.quantiles, boosters, strict=True)
    }


def _quantile_parameters(fit: QuantileFit, part: str, parameters: Parameters) -> Parameters:
    level = fit.quantiles[part]
    chosen = {**COMMON, **DEFAULTS, **parameters, "objective": "reg:quantileerror", "quantile_alpha": level}
    if level != MEDIAN:
        chosen |= INTERVAL_PARAMETERS
    elif fit.is_correction:
        # Begin at the estimate itself: a constant shift of it mostly reflects a past trend.
        chosen["base_score"] = 0
    return chosen | {"seed": fit.seed}


def _spread(*datasets: Dataset) -> list[Rows]:
    return spread(*(Block(rows.features, rows.targets, rows.weights) for rows in datasets))


def _tree_count(graph: bytes) -> int:
    nodes = onnx.load_from_string(graph).graph.node
    return len(
        {tree for node in nodes for found in node.attribute if found.name == "nodes_treeids" for tree in found.ints}
    )


def _export(booster: xgboost.Booster, probes: Matrix) -> bytes:
    shape = FloatTensorType([None, probes.shape[1]])
    graph: bytes = convert_xgboost(booster, initial_types=[(INPUT_NAME, shape)], target_opset=15).SerializeToString()
    check_tree_parity(graph, booster.inplace_predict, probes)
    return graph
