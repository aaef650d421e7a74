"""Refreshes a large backlog on several cores, since a database gives each connection only one.

Each batch commits by itself, with its queue entries. One that fails stays queued, for the plain refresh that follows.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.exc import DBAPIError, OperationalError

from dbml.cluster.executor import in_threads
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.statements import render, replace_binds
from dbml.errors import DbmlError

# At 1, a database refreshes on one connection, in one transaction.
BATCHES_AT_ONCE = {"postgresql": 4, "sqlite": min(4, os.cpu_count() or 1), "oracle": 1}
PARALLEL_ABOVE_EVENTS = 300_000
# SQLite's threads queue for one lock on its memory, so each of its batches gets a process.
BATCH_PROGRAM = """import sqlite3, sys
own = sqlite3.connect(sys.argv[1])
own.execute("attach ? as stored", sys.argv[2:])
own.executescript(sys.stdin.read())"""

Batch = dict[str, int]


def prepare_batches(session: Session) -> bool:
    """Whether so much has changed that it pays to commit now, and go on with `refresh_in_batches`."""
    if BATCHES_AT_ONCE[session.dialect] < 2 or not session.row(
        "cases/backlog#event_past", event_count=PARALLEL_ABOVE_EVENTS
    ):
        return False
    session.run("cases/backlog#prepare")
    return True


def refresh_in_batches(database: Database) -> int:
    """Returns how many cases it took off the backlog."""
    with database.writing() as holder:
        case_count: int = holder.value("cases/refresh#changed_count")
        batches = [row._asdict() for row in holder.rows("cases/backlog#batches")]
        if holder.dialect == "sqlite":
            with suppress(OSError), TemporaryDirectory(prefix="dbml-batches-") as folder:
                _copy_from_processes(holder, batches, Path(folder))
        else:
            _write_on_connections(database, holder, batches)
        return case_count - int(holder.value("cases/refresh#changed_count"))


def _write_on_connections(database: Database, holder: Session, batches: Sequence[Batch]) -> None:
    """`holder` keeps other writers out, and writes nothing itself."""

    def write(batch: Batch) -> None:
        with suppress(DbmlError, DBAPIError), database.coordinating() as session:
            session.run("cases/backlog#write_batch", **batch)

    # The first batch goes alone, and leaves the planner its first statistics.
    for group in (batches[:1], batches[1:]):
        with closing(in_threads(write, group, BATCHES_AT_ONCE[holder.dialect])) as written:
            for _ in written:
                # Fails if the lock was lost, and keeps the holder from looking idle.
                holder.value("schema/version#checksum")


def _copy_from_processes(holder: Session, batches: Sequence[Batch], folder: Path) -> None:
    """SQLite has one writer, so each process works its batch out in a file of its own, and `holder` copies that."""
    tables = list(holder.result("cases/backlog#table_definitions").scalars())
    command, stored_file = [sys.executable, "-I", "-c", BATCH_PROGRAM], holder.value("cases/backlog#stored_file")
    version = holder.value("cases/backlog#data_version")

    def work_out(batch: Batch) -> Path | None:
        file = folder / f"{batch['first_key']}.db"
        steps = [
            replace_binds(step, lambda name: str(batch[name])) for step in render("cases/backlog#work_out", "sqlite")
        ]
        script = ";\n".join(["pragma synchronous = off", *tables, *steps])
        done = subprocess.run([*command, file, stored_file], input=script, text=True, capture_output=True, check=False)  # noqa: S603
        return None if done.returncode else file

    with closing(in_threads(work_out, batches, BATCHES_AT_ONCE["sqlite"])) as files:
        for batch, file in zip(batches, files, strict=True):
            if file:
                _copy_batch(holder, batch, file)
                file.unlink()
                # Another writer may have come in between two batches, and changed what the processes have read.
                if holder.value("cases/backlog#data_version") != version:
                    return


def _copy_batch(holder: Session, batch: Batch, file: Path) -> None:
    """A file that a transaction has read can be detached only after it."""
    holder.run("cases/backlog#attach", file=str(file))
    try:
        holder.run("cases/backlog#write_batch", **batch)
        holder.connection.commit()
    finally:
        # Ctrl-C in a statement closes the connection, and the file with it.
        if not holder.connection.invalidated:
            holder.connection.rollback()
            holder.run("cases/backlog#detach")
    _take_lock_back(holder)


def _take_lock_back(holder: Session) -> None:
    """A tick that came in between does the whole backlog, which may take longer than a writer usually waits."""
    while True:
        try:
            holder.run("schema/transactions#begin_writing")
        except OperationalError as error:
            if getattr(error.orig, "sqlite_errorname", None) != "SQLITE_BUSY":
                raise
        else:
            return
