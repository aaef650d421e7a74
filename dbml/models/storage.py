"""Stores and reads remaining-time models: a registry version, with its cases, processes and encodings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.learning.registry import REMAINING_TIME, TRIAL_PREFIX
from dbml.models.compiled import store_compiled
from dbml.models.features import (
    compute_features,
    encodings_table,
    moments_at_events,
    read_encodings,
    request_moments,
    use_encodings,
)
from dbml.models.replay import Errors
from dbml.models.runtime import Model, write_outputs


@dataclass(frozen=True)
class Provenance:
    """How a model came about. `cases` has case_key and is_held_out.

    `trial_parts` are those that were validated on the held-out cases, before the model was fitted to those too.
    """

    trained_until_ms: int
    cases: pd.DataFrame
    settings: Mapping[str, object]
    validation: Errors
    reason: str
    trial_parts: Mapping[str, bytes]


def register(session: Session, model: Model, provenance: Provenance) -> int:
    """Store a model, not yet in use, and return its key."""
    trial = {TRIAL_PREFIX + part: graph for part, graph in provenance.trial_parts.items() if graph != model.parts[part]}
    key = registry.add_version(
        session,
        task=REMAINING_TIME,
        family=model.family,
        parts={**model.parts, **trial},
        feature_names=model.feature_names,
        settings=provenance.settings,
        metrics=asdict(provenance.validation),
        trained_until_ms=provenance.trained_until_ms,
        trained_case_count=len(provenance.cases),
        reason=provenance.reason,
    )
    for table, rows in (
        ("dbml_model_cases", provenance.cases[["case_key", "is_held_out"]]),
        ("dbml_model_processes", pd.DataFrame({"process_key": sorted(model.process_keys)})),
    ):
        session.insert(table, pa.Table.from_pandas(rows.assign(model_key=key), preserve_index=False))
    encodings = encodings_table(model.encodings)
    session.insert("dbml_model_encodings", encodings.append_column("model_key", pa.repeat(key, len(encodings))))
    return key


def put_in_use(session: Session, key: int | None, reason: str) -> None:
    """With None, plain statistics answer."""
    registry.promote(session, REMAINING_TIME, key, reason)
    store_compiled(session, active_model(session))


def usable_model(session: Session) -> Model | None:
    """The model in use. Scoring no moments at all still checks its format, checksums and names of features."""
    model, nothing = active_model(session), np.empty(0, np.int64)
    if model:
        use_encodings(session, model.encodings)
        request_moments(session, moments_at_events(nothing, nothing))
        write_outputs(session, model, compute_features(session))
    return model


def active_model(session: Session) -> Model | None:
    key = registry.active_key(session)
    return None if key is None else read_model(session, key)


def read_model(session: Session, key: int, *, as_validated: bool = False) -> Model:
    """`as_validated` gives the model as it was before it was fitted to its held-out cases."""
    version = registry.read_version(session, key, as_validated=as_validated)
    if version.task != REMAINING_TIME:
        raise DbmlError(f"Model {key} is for {version.task}, not remaining time. `dbml models` lists each one's task.")
    process_keys = frozenset(session.result("models/registry#processes", model_key=key).scalars())
    return Model(version.family, version.feature_names, version.parts, process_keys, key, read_encodings(session, key))


def known_cases(session: Session, key: int) -> pd.DataFrame:
    """The cases that training saw: case_key and is_held_out."""
    return session.frame("models/registry#cases", model_key=key)
