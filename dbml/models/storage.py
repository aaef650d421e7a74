"""Stores and reads remaining-time models: a registry version, with its cases and encodings."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.learning.registry import REMAINING_TIME, NewModel
from dbml.models.features import (
    Encoding,
    compute_features,
    encodings_table,
    moments_at_events,
    read_encodings,
    request_moments,
    use_encodings,
)
from dbml.models.replay import Errors
from dbml.models.runtime import TimeModel, write_outputs

COVERED = "covered"


def as_new_model(
    model: TimeModel, cases: pd.DataFrame, settings: Mapping[str, object], validation: Errors, trained_until_ms: int
) -> NewModel:
    """`cases` has case_key and is_held_out."""
    covered = [Encoding(key, COVERED, 0, None, None) for key in sorted(model.process_keys)]
    return NewModel(
        task=REMAINING_TIME,
        family=model.family,
        parts=model.parts,
        feature_names=model.feature_names,
        settings=settings,
        metrics=asdict(validation),
        trained_until_ms=trained_until_ms,
        trained_case_count=len(cases),
        rows={
            "dbml_model_cases": pa.Table.from_pandas(cases[["case_key", "is_held_out"]], preserve_index=False),
            "dbml_model_encodings": encodings_table([*model.encodings, *covered]),
        },
    )


def usable_model(session: Session) -> TimeModel | None:
    """The model in use. Scoring no moments at all still checks its format, checksums and names of features."""
    model, nothing = active_model(session), np.empty(0, np.int64)
    if model:
        use_encodings(session, model.encodings)
        request_moments(session, moments_at_events(nothing, nothing))
        write_outputs(session, model, compute_features(session))
    return model


def active_model(session: Session) -> TimeModel | None:
    key = registry.active_key(session)
    return None if key is None else read_model(session, key)


def read_model(session: Session, key: int, *, as_validated: bool = False) -> TimeModel:
    """`as_validated` gives the model as it was before it was fitted to its held-out cases."""
    version = registry.read_version(session, key, as_validated=as_validated)
    if version.task != REMAINING_TIME:
        raise DbmlError(f"Model {key} is for {version.task}, not remaining time. `dbml models` lists each one's task.")
    rows = read_encodings(session, key)
    covered = frozenset(row.process_key for row in rows if row.kind == COVERED)
    encodings = [row for row in rows if row.kind != COVERED]
    return TimeModel(version.family, version.feature_names, version.parts, covered, key, encodings)


def known_cases(session: Session, key: int) -> pd.DataFrame:
    """The cases that training saw: case_key and is_held_out."""
    return session.frame("models/registry#cases", model_key=key)
