"""Scores remaining time with a stored model. Nothing here imports a training library."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning.registry import UNREGISTERED_KEY
from dbml.learning.runtime import SEQUENCE_PART, run_graph, run_inputs
from dbml.models.features import Encodings
from dbml.models.sequences import read_events, to_sequences

PARTS = ("point", "low", "high")


@dataclass(frozen=True)
class TimeModel:
    """A remaining-time model, whose output x means estimate_ms + scale_ms * x * (1 + |x|).

    `parts` has an ONNX graph for each of PARTS, or else one under SEQUENCE_PART with a column for each.
    """

    family: str
    feature_names: list[str]
    parts: Mapping[str, bytes]
    process_keys: frozenset[int]
    key: int = UNREGISTERED_KEY
    encodings: Encodings = ()


def predict(model: TimeModel, moments: pd.DataFrame, events: pd.DataFrame | None = None) -> pd.DataFrame:
    """A column for each part. A sequence model needs `events`, and case_key and seen_number beside the features."""
    features = moments[model.feature_names].to_numpy(np.float32)
    if SEQUENCE_PART not in model.parts or events is None:
        return pd.DataFrame({part: run_graph(model.parts[part], features) for part in PARTS if part in model.parts})
    graph = model.parts[SEQUENCE_PART]
    outputs = to_sequences(events, moments, features).answers(lambda inputs: run_inputs(graph, inputs))
    return pd.DataFrame(dict(zip(PARTS, outputs.T.astype(np.float64), strict=False)))


def write_outputs(session: Session, model: TimeModel | None, features: pd.DataFrame) -> None:
    """Fill dbml_work_outputs for the moments that the model covers. The others fall back on statistics."""
    session.clear("dbml_work_outputs")
    if model is not None:
        add_outputs(session, model, features)


def add_outputs(session: Session, model: TimeModel, features: pd.DataFrame) -> None:
    if missing := sorted(set(model.feature_names) - set(features.columns)):
        raise DbmlError(
            f"Model {model.key} reads features that this version does not have ({', '.join(missing)}). "
            "Upgrade dbml, or run `dbml train`."
        )
    covered, events = features[features["process_key"].isin(model.process_keys)], None
    if covered.empty:
        return
    if SEQUENCE_PART in model.parts:
        covered = covered.merge(session.frame("models/sequences#moments"), on="moment_key")
        events = read_events(session, covered)
    outputs = predict(model, covered, events).assign(moment_key=covered["moment_key"].to_numpy(), model_key=model.key)
    usable = outputs[np.isfinite(outputs.to_numpy(np.float64)).all(axis=1)]
    session.insert("dbml_work_outputs", pa.Table.from_pandas(usable, preserve_index=False))
