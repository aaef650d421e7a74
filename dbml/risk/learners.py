"""Fits one yes-or-no model, and exports it as an ONNX graph that gives a true probability.

The graph has one output column, as Oracle's ONNX import requires, and holds the outlier limits and the correction for
sampling, so whoever runs it needs nothing else.
"""

from dataclasses import dataclass

import numpy as np

from dbml.learning.families.catalog import find_family
from dbml.learning.families.family import Classifier, Dataset, Parameters
from dbml.learning.graphs import Builder
from dbml.learning.parity import require_parity
from dbml.learning.runtime import INPUT_NAME, Matrix, Numbers, run_graph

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

    classifier: Classifier
    odds_factor: float

    def predict(self, matrix: Matrix) -> Numbers:
        sampled = self.classifier.predict(matrix)
        return np.asarray(self.odds_factor * sampled / (self.odds_factor * sampled + 1 - sampled))

    def export(self, limits: Limits, probes: Matrix) -> bytes:
        """The trees are checked on missing values and on their thresholds, and then the whole graph on outliers."""
        clean, graph = limits.apply(probes), Builder(probes.shape[1])
        is_low = graph.add("Less", INPUT_NAME, graph.constant(limits.low))
        is_outlier = graph.add("Or", is_low, graph.add("Greater", INPUT_NAME, graph.constant(limits.high)))
        features = graph.add("Where", is_outlier, graph.constant(np.float32("nan")), INPUT_NAME)
        zero, one = graph.constant(np.float32(0)), graph.constant(np.float32(1))
        output = graph.include(self.classifier.export(clean), features)
        if self.classifier.is_log_odds:
            answer = graph.add(
                "Sigmoid", graph.add("Add", output, graph.constant(np.float32(np.log(self.odds_factor))))
            )
        else:
            sampled = graph.add("Clip", output, zero, one)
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


def learn(family: str, parameters: Parameters, training: Dataset, stopping: Dataset | None, rounds: int) -> Learner:
    """Each class is fitted as often as it was sampled, which gives the rare one its say."""
    labels = training.targets
    scales = np.array([training.weights[labels == label].mean() if label in labels else 1 for label in (0, 1)])

    def as_sampled(rows: Dataset) -> Dataset:
        return rows._replace(weights=rows.weights / scales[rows.targets.astype(int)])

    later = None if stopping is None else as_sampled(stopping)
    classifier = find_family(family).fit_classifier(as_sampled(training), later, parameters, rounds)
    return Learner(classifier, float(scales[1] / scales[0]))
