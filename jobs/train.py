"""The training job: checks each model for drift, and trains those that the policy finds due."""

from datetime import timedelta
from threading import Event

from dbml import times
from dbml.database.claims import CLAIM_LENGTH, run_claimed
from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.operations.scheduler import run_apart

CHECK_EVERY = timedelta(hours=6)


def run(database: Database, stop: Event) -> None:
    with database.reading() as session:
        has_data = session.value("operations/claims#has_training_data")
    run_claimed(database, "train", lambda: run_apart(_retrain, database, stop), has_work=has_data)


def _retrain(database: Database) -> timedelta:
    from dbml.drift.retraining import BUSY, FAILED, TOO_LITTLE, retrain
    from dbml.learning.registry import REMAINING_TIME

    results = retrain(database)
    if failures := [f"{result.task}: {result.message}" for result in results if result.outcome == FAILED]:
        raise DbmlError(" ".join(failures))
    rests = [CHECK_EVERY, database.settings.retrain_every or CHECK_EVERY]
    rests += [result.due_at - times.from_ms(times.now_ms()) for result in results if result.due_at]
    # A young log soon has enough runs. Many a log never has enough failures, so other tasks wait for the next check.
    if any(
        result.outcome == BUSY or (result.task, result.outcome) == (REMAINING_TIME, TOO_LITTLE) for result in results
    ):
        rests.append(CLAIM_LENGTH)
    return min(rests)
