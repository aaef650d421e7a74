"""The risk job: scores entities and steps, where there is a model for them. The next tick sends its alerts."""

from datetime import timedelta
from threading import Event

from dbml.database.claims import claim
from dbml.database.connection import Database
from dbml.database.health import record_success
from dbml.risk.scoring import EVERY, RISK_JOB, score_tasks
from dbml.times import now_ms

# A little under the time between the scheduler's checks, so that a failure or a dead scheduler costs only one turn.
CLAIM_LENGTH = EVERY - timedelta(minutes=1)


def run(database: Database, stop: Event) -> None:
    with database.reading() as session:
        has_work = session.value("risk/scores#has_work")
    if claim(database, RISK_JOB, CLAIM_LENGTH, has_work=has_work) and not score_tasks(database):
        # The last model has been rolled back, so no further scoring is promised.
        with database.writing() as session:
            record_success(session, RISK_JOB, now_ms())
