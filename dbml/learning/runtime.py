"""Runs ONNX graphs. Nothing here imports a training library."""

from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

INPUT_NAME = "features"
# The one part of a model that reads a case's log rows. It has a column for each quantile.
SEQUENCE_PART = "sequence"

type Matrix = NDArray[np.float32]
type Numbers = NDArray[np.float64]


def run_graph(graph: bytes, features: Matrix) -> Numbers:
    return np.asarray(run_inputs(graph, {INPUT_NAME: features}), np.float64).reshape(len(features))


def run_inputs(graph: bytes, inputs: dict[str, NDArray[Any]]) -> Matrix:
    (output,) = _open_recent(graph).run(None, inputs)
    return np.asarray(output)


def open_graph(graph: bytes, *, is_one_of_many: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Threads that spin between calls would take the cores from the database.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Errors still arrive, as exceptions.
    options.log_severity_level = 4
    if is_one_of_many:
        # Each would otherwise keep threads and a pool of memory of its own.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


_open_recent = lru_cache(maxsize=6)(open_graph)
