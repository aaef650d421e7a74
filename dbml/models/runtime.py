"""Scores with ONNX Runtime. Nothing here imports a training library."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from dbml.database.session import Session

PARTS = ("point", "low", "high")
INPUT_NAME = "features"
UNREGISTERED_KEY = -1


@dataclass(frozen=True)
class Model:
    """A remaining-time model: an ONNX graph for each of PARTS, whose output x means estimate_ms + x * scale_ms."""

    family: str
    feature_names: list[str]
    parts: Mapping[str, bytes]
    process_keys: frozenset[int]
    key: int = UNREGISTERED_KEY


def run_graph(graph: bytes, features: NDArray[np.float32]) -> NDArray[np.float64]:
    (output,) = _open_graph(graph).run(None, {INPUT_NAME: features})
    return np.asarray(output, np.float64).reshape(len(features))


def write_outputs(session: Session, model: Model | None, features: pd.DataFrame) -> None:
    """Fill dbml_work_outputs for the moments that the model covers. The others fall back on statistics."""
    session.clear("dbml_work_outputs")
    if model is None:
        return
    covered = features[features["process_key"].isin(model.process_keys)]
    if covered.empty:
        return
    matrix = covered[model.feature_names].to_numpy(np.float32)
    outputs = pd.DataFrame({part: run_graph(model.parts[part], matrix) for part in PARTS})
    outputs = outputs.assign(moment_key=covered["moment_key"].to_numpy(), model_key=model.key)
    usable = outputs[np.isfinite(outputs).all(axis="columns")]
    session.insert("dbml_work_outputs", pa.Table.from_pandas(usable, preserve_index=False))


@lru_cache(maxsize=2 * len(PARTS))
def _open_graph(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Threads that spin between calls would take the cores from the database.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
