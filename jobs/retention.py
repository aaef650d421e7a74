"""The retention job."""

from datetime import UTC, datetime
from threading import Event

from dbml.database.claims import run_claimed
from dbml.database.connection import Database
from dbml.operations.retention import apply_retention


def run(database: Database, stop: Event) -> None:
    run_claimed(database, "retention", lambda: apply_retention(database, datetime.now(UTC), stop))
