"""Checks that an exported model answers as the fitted one does."""

from collections import defaultdict
from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from dbml.errors import DbmlError
from dbml.learning.runtime import run_graph

PROBE_ROWS = 2000
TOLERANCE = 1e-4


def require_parity(run_export: Callable[[], NDArray[Any]], expected: NDArray[Any]) -> None:
    try:
        found = run_export()
    except runtime_errors.Fail, runtime_errors.InvalidArgument, runtime_errors.RuntimeException:
        found = np.empty(0)
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE):
        raise DbmlError(
            "The ONNX export does not answer as the fitted model does, so it was not stored. "
            "Check that the training library, its ONNX converter and ONNX Runtime are up to date."
        )


def check_tree_parity(
    graph: bytes, predict: Callable[[NDArray[np.float32]], Any], features: NDArray[np.float32]
) -> None:
    """Compare on real rows, and on the two kinds that converters get wrong: missing values, and ties with a split."""
    rng = np.random.default_rng(0)
    real = features[rng.integers(len(features), size=PROBE_ROWS)]
    with_gaps = np.where(rng.random(real.shape) < 0.2, np.float32("nan"), real)
    probes = np.concatenate([real, with_gaps, _on_thresholds(graph, real, rng)])
    require_parity(lambda: run_graph(graph, probes), np.asarray(predict(probes), np.float64))


def split_thresholds(graph: bytes) -> dict[int, list[float]]:
    """By input column. An infinite threshold only parts the missing values from the others, and is left out."""
    thresholds = defaultdict(list)
    for node in onnx.load_from_string(graph).graph.node:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if "nodes_modes" in attributes:
            nodes = (
                attributes["nodes_modes"].strings,
                attributes["nodes_featureids"].ints,
                attributes["nodes_values"].floats,
            )
            for mode, column, threshold in zip(*nodes, strict=True):
                if mode != b"LEAF" and isfinite(threshold):
                    thresholds[column].append(threshold)
    return thresholds


def _on_thresholds(graph: bytes, rows: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    tied = rows.copy()
    for column, thresholds in split_thresholds(graph).items():
        chosen = rng.random(len(tied)) < 0.5
        tied[chosen, column] = rng.choice(thresholds, chosen.sum())
    return tied
