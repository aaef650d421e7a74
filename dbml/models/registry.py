"""Keeps models in the database, as checksummed ONNX bytes."""

import hashlib
import json
from collections.abc import Collection, Mapping

import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.models.runtime import Model
from dbml.times import now_ms

REMAINING_TIME = "remaining_time"


def register(
    session: Session, model: Model, trained_until_ms: int, case_keys: Collection[int], metrics: Mapping[str, object]
) -> int:
    """Store a model with the cases that it was trained on, and return its key."""
    key = int(session.value("models/registry#next_key"))
    session.run(
        "models/registry#add_version",
        model_key=key,
        task=REMAINING_TIME,
        family=model.family,
        created_ms=now_ms(),
        trained_until_ms=trained_until_ms,
        feature_names=json.dumps(model.feature_names),
        metrics=json.dumps(metrics),
    )
    for part, graph in model.parts.items():
        session.run("models/registry#add_part", model_key=key, part=part, checksum=_checksum(graph), onnx=graph)
    for table, column, members in (
        ("dbml_model_cases", "case_key", case_keys),
        ("dbml_model_processes", "process_key", model.process_keys),
    ):
        session.insert(table, pa.table({"model_key": [key] * len(members), column: list(members)}))
    return key


def promote(session: Session, key: int) -> None:
    session.run("models/registry#promote", task=REMAINING_TIME, model_key=key, now_ms=now_ms())


def active_model(session: Session) -> Model | None:
    key = session.value("models/registry#active_key", task=REMAINING_TIME)
    return None if key is None else read_model(session, key)


def read_model(session: Session, key: int) -> Model:
    version = session.row("models/registry#version", model_key=key)
    if version is None:
        raise DbmlError(f"There is no model {key}. `dbml models` lists them.")
    parts = {}
    for part, checksum, graph in session.rows("models/registry#parts", model_key=key):
        if _checksum(graph) != checksum:
            raise DbmlError(f"Model {key} is damaged: its {part} part fails its checksum. Run `dbml train`.")
        parts[part] = bytes(graph)
    process_keys = frozenset(session.result("models/registry#processes", model_key=key).scalars())
    return Model(version.family, json.loads(version.feature_names), parts, process_keys, key)


def _checksum(graph: bytes) -> str:
    return hashlib.sha256(graph).hexdigest()
