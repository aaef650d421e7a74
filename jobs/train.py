"""The training job: trains when there is no model, or the newest is older than `retrain_every`."""

from datetime import timedelta
from threading import Event

from dbml.database.connection import Database
from dbml.operations.claims import outliving_outages
from dbml.operations.isolation import run_apart
from dbml.times import MILLISECOND, now_ms


@outliving_outages("train")
def run(database: Database, stop: Event) -> None:
    every = database.settings.retrain_every
    if every is None:
        return
    with database.reading() as session:
        is_due = session.value("operations/claims#is_training_due", now_ms=now_ms(), every_ms=every // MILLISECOND)
    if is_due:
        run_apart(database, "train", _train, stop)


def _train(database: Database) -> timedelta | None:
    from dbml.models.training import train

    # With too little history there is no model, and the next try comes when the claim lapses.
    return database.settings.retrain_every if train(database).model_id else None
