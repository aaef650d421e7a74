"""Lists stored models, and changes which one is in use."""

from dataclasses import dataclass
from datetime import datetime

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.learning import registry
from dbml.learning.registry import REMAINING_TIME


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
    summary: str | None


@dataclass(frozen=True)
class Promotion:
    """None stands for no model: for remaining time, plain statistics. The next tick follows the change."""

    model_id: int | None
    previous_model_id: int | None
    task: str = REMAINING_TIME


def list_models(database: Database) -> list[StoredModel]:
    with database.reading() as session:
        return stored_models(session)


def stored_models(session: Session) -> list[StoredModel]:
    return session.records(StoredModel, "models/registry#list")


def promote(database: Database, model_id: int | None, task: str = REMAINING_TIME) -> Promotion:
    """Put a stored model in use for its own task, whatever training made of it. With None, `task` has no model."""
    with database.writing() as session:
        task = task if model_id is None else registry.task_of(session, model_id)
        change = Promotion(model_id, registry.active_key(session, task), task)
        if change.model_id != change.previous_model_id:
            registry.promote(session, task, model_id, "Promoted by hand.")
        _take_up(session, change)
    return change


def roll_back(database: Database, task: str = REMAINING_TIME) -> Promotion:
    """Undo the task's latest promotion. Doing it again undoes the one before."""
    with database.writing() as session:
        previous = registry.active_key(session, task)
        change = Promotion(registry.roll_back(session, task), previous, task)
        _take_up(session, change)
    return change


def _take_up(session: Session, change: Promotion) -> None:
    """Raises, and so undoes the change, if the model cannot be used."""
    if change.task == REMAINING_TIME:
        from dbml.models.compiled import store_compiled
        from dbml.models.storage import usable_model

        store_compiled(session, usable_model(session))
    elif change.model_id is not None:
        registry.read_version(session, change.model_id)
