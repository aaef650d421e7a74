"""Keeps the next-step model fresh, by age alone."""

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.drift.task import Reference
from dbml.learning.lifecycle import TrainingResult
from dbml.structure.runtime import NEXT_STEP
from dbml.structure.training import train_next_steps


class NextStepTask:
    name = NEXT_STEP
    tune_every = None

    def has_data(self, session: Session, now_ms: int) -> bool:
        return session.value("drift/remaining_time#latest_outcome", now_ms=now_ms) is not None

    def check(self, session: Session, reference: Reference, now_ms: int) -> None:
        return None

    def train(self, database: Database, *, tune: bool) -> TrainingResult:
        return train_next_steps(database, reason="Trained on schedule.")
