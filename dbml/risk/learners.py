"""Fits one yes-or-no model, and exports it as an ONNX graph that gives a true probability.

The graph has one output column, as Oracle's ONNX import requires, and holds the outlier limits and the correction for
sampling, so whoever runs it needs nothing else.
"""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import xgboost
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestRegressor

from dbml.cluster.boosting import Block, spread, train_booster
from dbml.models.families.boosting import export_booster
from dbml.models.families.forest import export_forest
from dbml.models.families.graphs import Builder, require_parity
from dbml.models.families.problem import Settings
from dbml.models.runtime import INPUT_NAME, run_graph
from dbml.risk.sampling import Matrix, Numbers

if TYPE_CHECKING:
    from optuna import Trial

DEFAULTS: dict[str, Settings] = {
    "xgboost": {"max_depth": 6, "learning_rate": 0.1, "min_child_weight": 0.3, "colsample_bytree": 0.7},
    "forest": {"n_estimators": 50, "max_leaf_nodes": 128, "min_samples_leaf": 5, "max_features": 0.3},
    "tree": {"max_leaf_nodes": 32, "min_samples_leaf": 20},
}
MOST_ROUNDS = 300
PATIENCE_ROUNDS = 15
MOST_ROWS_PER_TREE = 10_000
# A value this many times a feature's usual range beyond that range is a glitch, not a reading.
OUTLIER_RANGES = 10
PROBE_ROWS = 500


@dataclass(frozen=True)
class Limits:
    """For each feature, the values outside which it counts as missing."""

    low: Matrix
    high: Matrix

    @classmethod
    def of(cls, matrix: Matrix) -> Limits:
        bounds = np.tile([-1e38, 1e38], (matrix.shape[1], 1))
        for number, column in enumerate(matrix.T):
            if len(present := column[np.isfinite(column)].astype(np.float64)):
                low, high = np.quantile(present, [0.001, 0.999])
                # A feature that nearly never moves has no usual range, and its rare moves may be the signal.
                if high > low:
                    bounds[number] = low - OUTLIER_RANGES * (high - low), high + OUTLIER_RANGES * (high - low)
        lows, highs = np.clip(bounds, -1e38, 1e38).astype(np.float32).T
        return cls(lows, highs)

    def apply(self, matrix: Matrix) -> Matrix:
        return np.where((matrix < self.low) | (matrix > self.high), np.float32("nan"), matrix)


@dataclass(frozen=True)
class Learner:
    """`odds_factor` turns the odds among the sampled rows into the odds among all."""

    estimator: xgboost.Booster | RandomForestRegressor
    odds_factor: float

    @property
    def rounds(self) -> int | None:
        return self.estimator.num_boosted_rounds() if isinstance(self.estimator, xgboost.Booster) else None

    def predict(self, matrix: Matrix) -> Numbers:
        if isinstance(self.estimator, xgboost.Booster):
            sampled = expit(self.estimator.inplace_predict(matrix, predict_type="margin").astype(np.float64))
        else:
            sampled = self.estimator.predict(matrix)
        return np.asarray(self.odds_factor * sampled / (self.odds_factor * sampled + 1 - sampled))

    def importance(self) -> Numbers:
        if not isinstance(self.estimator, xgboost.Booster):
            return np.asarray(self.estimator.feature_importances_)
        gains = self.estimator.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{number}", 0) for number in range(self.estimator.num_features())], np.float64)

    def export(self, limits: Limits, probes: Matrix) -> bytes:
        """The trees are checked on missing values and on their thresholds, and then the whole graph on outliers."""
        clean, graph = limits.apply(probes), Builder(probes.shape[1])
        is_low = graph.add("Less", INPUT_NAME, graph.constant(limits.low))
        is_outlier = graph.add("Or", is_low, graph.add("Greater", INPUT_NAME, graph.constant(limits.high)))
        features = graph.add("Where", is_outlier, graph.constant(np.float32("nan")), INPUT_NAME)
        zero, one = graph.constant(np.float32(0)), graph.constant(np.float32(1))
        if isinstance(self.estimator, xgboost.Booster):
            margin = graph.include(export_booster(_as_regression(self.estimator), clean), features)
            answer = graph.add(
                "Sigmoid", graph.add("Add", margin, graph.constant(np.float32(np.log(self.odds_factor))))
            )
        else:
            sampled = graph.add("Clip", graph.include(export_forest(self.estimator, clean), features), zero, one)
            scaled = graph.add("Mul", sampled, graph.constant(np.float32(self.odds_factor)))
            answer = graph.add("Div", scaled, graph.add("Add", scaled, graph.add("Sub", one, sampled)))
        exported = graph.finish(answer)

        rng = np.random.default_rng(0)
        rows = probes[rng.integers(len(probes), size=PROBE_ROWS)]
        rows = np.where(rng.random(rows.shape) < 0.05, np.nextafter(limits.high, np.float32("inf")), rows)
        # Compared before the correction, which magnifies a forest's rounding near a probability of one.
        require_parity(
            lambda: self._uncorrected(run_graph(exported, rows)), self._uncorrected(self.predict(limits.apply(rows)))
        )
        return exported

    def _uncorrected(self, probabilities: Numbers) -> Numbers:
        factor = min(self.odds_factor, 1)
        return probabilities / (probabilities + factor * (1 - probabilities))


def learn(
    family: str,
    settings: Settings,
    training: tuple[Matrix, Numbers, Numbers],
    stopping: tuple[Matrix, Numbers, Numbers] | None = None,
    rounds: int | None = None,
) -> Learner:
    """Each triple is features, labels and weights. XGBoost adds `rounds` trees, or as many as help on `stopping`."""
    matrix, labels, weights = training
    # Each class is fitted as often as it was sampled, which gives the rare one its say.
    scales = np.array([weights[labels == label].mean() if label in labels else 1 for label in (0, 1)])
    weights = weights / scales[labels.astype(int)]
    odds_factor = float(scales[1] / scales[0])
    if family != "xgboost":
        # On labels of 0 and 1, squared error chooses the splits that Gini impurity would.
        shape = {"n_estimators": 1, "bootstrap": False} if family == "tree" else {"max_samples": MOST_ROWS_PER_TREE}
        if len(labels) <= MOST_ROWS_PER_TREE:
            shape.pop("max_samples", None)
        forest = RandomForestRegressor(**settings, **shape, random_state=0)
        return Learner(forest.fit(matrix, labels, sample_weight=weights), odds_factor)

    # One thread: XGBoost's own wait for each other, and crawl on cores that a database also uses.
    fixed = {"objective": "binary:logistic", "base_score": (labels.sum() + 1) / (len(labels) + 2), "nthread": 1}
    parameters = {**settings, **fixed, "subsample": 0.8}
    if stopping is None:
        (fitting,) = spread(Block(matrix, labels, weights))
        return Learner(train_booster(parameters, fitting, rounds or MOST_ROUNDS), odds_factor)
    later_weights = stopping[2] / scales[stopping[1].astype(int)]
    fitting, later = spread(Block(matrix, labels, weights), Block(stopping[0], stopping[1], later_weights))
    return Learner(train_booster(parameters, fitting, MOST_ROUNDS, later, PATIENCE_ROUNDS), odds_factor)


def suggest(family: str, trial: Trial) -> Settings:
    if family == "xgboost":
        return {
            "max_depth": trial.suggest_int("max_depth", 2, 8),
            "learning_rate": trial.suggest_float("learning_rate", 0.07, 0.25, log=True),
            "min_child_weight": trial.suggest_float("min_child_weight", 0.1, 30, log=True),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1),
        }
    settings = {
        "max_leaf_nodes": trial.suggest_int("max_leaf_nodes", 8, 256, log=True),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 2, 60, log=True),
    }
    features = {"max_features": trial.suggest_float("max_features", 0.15, 0.6)} if family == "forest" else {}
    return {**DEFAULTS[family], **settings, **features}


def _as_regression(booster: xgboost.Booster) -> xgboost.Booster:
    """The same trees, answering in log odds. As a classifier, the converter would add labels and a second column."""
    config = json.loads(booster.save_config())["learner"]["learner_model_param"]
    prior = float(config["base_score"].strip("[]"))
    copy = booster.copy()
    copy.set_param({"objective": "reg:squarederror", "base_score": float(logit(prior))})
    return copy
