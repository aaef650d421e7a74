"""The job that adds finished cases to the counts of variants and directly-follows pairs."""

from threading import Event

from dbml.database.claims import run_claimed
from dbml.database.connection import Database
from dbml.operations.retention import PAUSE_SECONDS
from dbml.structure.counts import count_traces, is_behind


def run(database: Database, stop: Event) -> None:
    run_claimed(database, "traces", lambda: count_traces(database, stop, PAUSE_SECONDS), has_work=is_behind(database))
