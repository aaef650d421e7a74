"""Lists stored models, and changes which one is in use."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.models import registry
from dbml.models.features import compute_features, moments_at_events, request_moments, use_encodings
from dbml.models.runtime import write_outputs


@dataclass(frozen=True)
class StoredModel:
    """A row of dbml_models."""

    model_id: int
    task: str
    family: str
    status: str
    created_at: datetime
    trained_until_at: datetime
    promoted_at: datetime | None
    trained_case_count: int
    validation_case_count: int | None
    mae_seconds: float | None
    statistics_mae_seconds: float | None
    baseline_mae_seconds: float | None
    coverage: float | None
    reason: str


@dataclass(frozen=True)
class Change:
    """None stands for plain statistics. The next tick follows the change."""

    model_id: int | None
    previous_model_id: int | None


def list_models(database: Database) -> list[StoredModel]:
    with database.reading() as session:
        return stored_models(session)


def stored_models(session: Session) -> list[StoredModel]:
    return session.records(StoredModel, "models/registry#list")


def promote(database: Database, model_id: int | None) -> Change:
    """Put a stored model in use, whatever training made of it. With None, plain statistics answer."""
    with database.writing() as session:
        change = Change(model_id, registry.active_key(session))
        require_usable(session, model_id)
        if change.model_id != change.previous_model_id:
            registry.promote(session, model_id, "Promoted by hand.")
    return change


def roll_back(database: Database) -> Change:
    """Undo the latest promotion. Doing it again undoes the one before."""
    with database.writing() as session:
        previous = registry.active_key(session)
        change = Change(registry.roll_back(session), previous)
        require_usable(session, change.model_id)
    return change


def require_usable(session: Session, key: int | None) -> None:
    """Scoring no moments at all still checks the format, the checksums and the names of the features."""
    if key is not None:
        model, nothing = registry.read_model(session, key), np.empty(0, np.int64)
        use_encodings(session, model.encodings)
        request_moments(session, moments_at_events(nothing, nothing))
        write_outputs(session, model, compute_features(session))
