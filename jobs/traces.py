"""The job that adds finished cases to the counts of variants and directly-follows pairs."""

from threading import Event

from dbml.database.claims import outliving_outages, run_claimed
from dbml.database.connection import Database
from dbml.operations.retention import PAUSE_SECONDS
from dbml.structure.counts import count_traces, is_behind


@outliving_outages("traces")
def run(database: Database, stop: Event) -> None:
    if is_behind(database):
        run_claimed(database, "traces", lambda: count_traces(database, stop, PAUSE_SECONDS))
