"""Keeps models of every task in the database, as checksummed ONNX bytes, and a pointer to the one in use."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.times import now_ms

# Raised whenever parts, inputs or outputs change their meaning. Every earlier format must go on being scored.
FORMAT = 1
REMAINING_TIME = "remaining_time"
TRIAL_PREFIX = "trial_"
UNREGISTERED_KEY = -1
LARGEST_KEY = 2**31 - 1
# These metrics are also columns, for BI tools.
METRIC_COLUMNS = (
    "case_count",
    "prediction_count",
    "mae_seconds",
    "statistics_mae_seconds",
    "baseline_mae_seconds",
    "coverage",
    "summary",
)


@dataclass(frozen=True)
class Version:
    key: int
    task: str
    family: str
    feature_names: list[str]
    settings: dict[str, Any]
    metrics: dict[str, Any]
    parts: dict[str, bytes]


@dataclass(frozen=True, kw_only=True)
class NewModel:
    """A model to store. `metrics["summary"]` is its line in `dbml models`, and `rows` go with it, by table.

    `trial_parts` are those that were validated, before the model was fitted to the validation rows too.
    """

    task: str
    family: str
    parts: Mapping[str, bytes]
    feature_names: Sequence[str]
    settings: Mapping[str, object]
    metrics: Mapping[str, object]
    trained_until_ms: int
    trained_case_count: int
    trained_on: str = "cases"
    trial_parts: Mapping[str, bytes] = field(default_factory=dict)
    rows: Mapping[str, pa.Table] = field(default_factory=dict)


def next_key(session: Session) -> int:
    return int(session.value("models/registry#next_key"))


def register(session: Session, model: NewModel, reason: str) -> int:
    """Store a model, not yet in use, and return its key."""
    key = next_key(session)
    session.run(
        "models/registry#add_version",
        **{column: model.metrics.get(column) for column in METRIC_COLUMNS},
        model_key=key,
        task=model.task,
        family=model.family,
        format_version=FORMAT,
        created_ms=now_ms(),
        trained_until_ms=model.trained_until_ms,
        trained_case_count=model.trained_case_count,
        feature_names=json.dumps(list(model.feature_names)),
        settings=json.dumps(model.settings),
        metrics=json.dumps(model.metrics),
        reason=reason,
    )
    trial = {TRIAL_PREFIX + part: graph for part, graph in model.trial_parts.items() if graph != model.parts[part]}
    for part, graph in {**model.parts, **trial}.items():
        session.run("models/registry#add_part", model_key=key, part=part, checksum=_checksum(graph), onnx=graph)
    for table, rows in model.rows.items():
        session.insert(table, rows.append_column("model_key", pa.repeat(key, len(rows))))
    return key


def task_of(session: Session, key: int) -> str:
    task: str | None = session.value("models/registry#task", model_key=min(key, LARGEST_KEY))
    if task is None:
        raise DbmlError(f"There is no model {key}. `dbml models` lists them.")
    return task


def read_version(session: Session, key: int, *, as_validated: bool = False) -> Version:
    """With `as_validated`, a part named trial_x stands in for x."""
    task = task_of(session, key)
    (version,) = session.rows("models/registry#version", model_key=key)
    if version.format_version > FORMAT:
        raise DbmlError(f"Model {key} was stored by a later version of dbml. Upgrade this one, or train again.")
    parts = {}
    for row in session.rows("models/registry#parts", model_key=key, with_trial=int(as_validated)):
        if _checksum(row.onnx) != row.checksum:
            raise DbmlError(f"Model {key} is damaged: its {row.part} part fails its checksum. Train again.")
        parts[row.part.removeprefix(TRIAL_PREFIX)] = bytes(row.onnx)
    if not parts:
        raise DbmlError(f"Model {key} is damaged: its ONNX parts are gone. Train again.")
    feature_names, settings, metrics = map(json.loads, (version.feature_names, version.settings, version.metrics))
    return Version(key, task, version.family, feature_names, settings, metrics, parts)


def read_settings(session: Session, key: int) -> tuple[str, dict[str, Any]]:
    """A model's family and settings, which can be read even if its parts are damaged."""
    (version,) = session.rows("models/registry#version", model_key=key)
    return version.family, json.loads(version.settings)


def active_key(session: Session, task: str = REMAINING_TIME) -> int | None:
    key: int | None = session.value("models/registry#active_key", task=task)
    return key


def promote(session: Session, task: str, key: int | None, reason: str) -> None:
    """Put a model in use for its task, or with None, no model."""
    latest = session.row("models/registry#latest_change", task=task)
    _point_to(session, task, key, latest.change_number if latest else None, reason)


def roll_back(session: Session, task: str) -> int | None:
    """Undo the latest promotion that still stands, and return the key of the model that is then in use."""
    latest = session.row("models/registry#latest_change", task=task)
    if latest is None or (latest.model_key is None and latest.undo_number is None):
        raise DbmlError("There is no promotion to roll back. `dbml models` lists the models.")
    earlier = session.row("models/registry#change", change_number=latest.undo_number or 0)
    key: int | None = earlier.model_key if earlier else None
    _point_to(session, task, key, earlier.undo_number if earlier else None, "Rolled back to.")
    return key


def _point_to(session: Session, task: str, key: int | None, undo_number: int | None, reason: str) -> None:
    session.run(
        "models/registry#point_to", task=task, model_key=key, undo_number=undo_number, reason=reason, now_ms=now_ms()
    )


def _checksum(graph: bytes) -> str:
    return hashlib.sha256(graph).hexdigest()
