"""What each kind of model supplies, to be checked and kept fresh."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.drift.findings import DriftCheck
from dbml.learning.lifecycle import TrainingResult


@dataclass(frozen=True)
class Reference:
    """The model that a check is about."""

    model_key: int
    trained_until_ms: int


class Task(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def tune_every(self) -> timedelta | None:
        """Unless the setting of that name says otherwise."""

    def has_data(self, session: Session, now_ms: int) -> bool:
        """Whether this database has any use for such a model."""

    def check(self, session: Session, reference: Reference, now_ms: int) -> DriftCheck | None:
        """None if there is nothing to measure. A model that cannot run is a DbmlError."""

    def train(self, database: Database, *, tune: bool) -> TrainingResult:
        """Fit a model and put it through the task's promotion gate."""
