"""Keeps models in the database, as checksummed ONNX bytes, with one pointer to the model in use."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.models.compiled import store_compiled
from dbml.models.features import encodings_table, read_encodings
from dbml.models.replay import Errors
from dbml.models.runtime import FORMAT, Model
from dbml.times import now_ms

REMAINING_TIME = "remaining_time"
TRIAL_PREFIX = "trial_"
LARGEST_KEY = 2**31 - 1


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


def next_key(session: Session) -> int:
    return int(session.value("models/registry#next_key"))


def register(session: Session, model: Model, provenance: Provenance) -> int:
    """Store a model, not yet in use, and return its key."""
    key = next_key(session)
    metrics = asdict(provenance.validation)
    session.run(
        "models/registry#add_version",
        **metrics,
        model_key=key,
        task=REMAINING_TIME,
        family=model.family,
        format_version=FORMAT,
        created_ms=now_ms(),
        trained_until_ms=provenance.trained_until_ms,
        trained_case_count=len(provenance.cases),
        feature_names=json.dumps(model.feature_names),
        settings=json.dumps(provenance.settings),
        metrics=json.dumps(metrics),
        reason=provenance.reason,
    )
    trial = {TRIAL_PREFIX + part: graph for part, graph in provenance.trial_parts.items() if graph != model.parts[part]}
    for part, graph in {**model.parts, **trial}.items():
        session.run("models/registry#add_part", model_key=key, part=part, checksum=_checksum(graph), onnx=graph)
    for table, rows in (
        ("dbml_model_cases", provenance.cases[["case_key", "is_held_out"]]),
        ("dbml_model_processes", pd.DataFrame({"process_key": sorted(model.process_keys)})),
    ):
        session.insert(table, pa.Table.from_pandas(rows.assign(model_key=key), preserve_index=False))
    encodings = encodings_table(model.encodings)
    session.insert("dbml_model_encodings", encodings.append_column("model_key", pa.repeat(key, len(encodings))))
    return key


def promote(session: Session, key: int | None, reason: str) -> None:
    """Put a model in use, or with None, plain statistics."""
    latest = session.row("models/registry#latest_change", task=REMAINING_TIME)
    _change(session, key, latest.change_number if latest else None, reason)


def roll_back(session: Session) -> int | None:
    """Undo the latest promotion that still stands, and return the key of the model that is then in use."""
    latest = session.row("models/registry#latest_change", task=REMAINING_TIME)
    if latest is None or (latest.model_key is None and latest.undo_number is None):
        raise DbmlError("There is no promotion to roll back. `dbml models` lists the models.")
    earlier = session.row("models/registry#change", change_number=latest.undo_number or 0)
    key: int | None = earlier.model_key if earlier else None
    _change(session, key, earlier.undo_number if earlier else None, "Rolled back to.")
    return key


def active_key(session: Session) -> int | None:
    key: int | None = session.value("models/registry#active_key", task=REMAINING_TIME)
    return key


def active_model(session: Session) -> Model | None:
    key = active_key(session)
    return None if key is None else read_model(session, key)


def read_model(session: Session, key: int, *, as_validated: bool = False) -> Model:
    """`as_validated` gives the model as it was before it was fitted to its held-out cases."""
    version = session.row("models/registry#version", task=REMAINING_TIME, model_key=min(key, LARGEST_KEY))
    if version is None:
        raise DbmlError(f"There is no model {key}. `dbml models` lists them.")
    if version.format_version > FORMAT:
        raise DbmlError(f"Model {key} was stored by a later version of dbml. Upgrade this one, or run `dbml train`.")
    parts = {}
    for row in session.rows("models/registry#parts", model_key=key, with_trial=int(as_validated)):
        if _checksum(row.onnx) != row.checksum:
            raise DbmlError(f"Model {key} is damaged: its {row.part} part fails its checksum. Run `dbml train`.")
        parts[row.part.removeprefix(TRIAL_PREFIX)] = bytes(row.onnx)
    if not parts:
        raise DbmlError(f"Model {key} is damaged: its ONNX parts are gone. Run `dbml train`.")
    process_keys = frozenset(session.result("models/registry#processes", model_key=key).scalars())
    return Model(
        version.family, json.loads(version.feature_names), parts, process_keys, key, read_encodings(session, key)
    )


def known_cases(session: Session, key: int) -> pd.DataFrame:
    """The cases that training saw: case_key and is_held_out."""
    return session.frame("models/registry#cases", model_key=key)


def _change(session: Session, key: int | None, undo_number: int | None, reason: str) -> None:
    store_compiled(session, None if key is None else read_model(session, key))
    session.run(
        "models/registry#point_to",
        task=REMAINING_TIME,
        model_key=key,
        undo_number=undo_number,
        reason=reason,
        now_ms=now_ms(),
    )


def _checksum(graph: bytes) -> str:
    return hashlib.sha256(graph).hexdigest()
