"""Hands batches to other copies of `dbml run`. They have only the database in common, so a table carries the rows."""

import secrets
import time
from collections.abc import Callable, Sequence

import pyarrow as pa

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError

POLL_SECONDS = 0.05
# A peer that is frozen, or cut off, keeps its batch. The leader waits a few times as long as its own batch took.
LEAST_PATIENCE_SECONDS = 5
PATIENCE_IN_BATCHES = 3

type PeerWork = Callable[[Session, pa.Table], pa.Table]


def among_peers(database: Database, work: PeerWork, batches: Sequence[pa.Table]) -> list[pa.Table]:
    """The results in order. The caller does every batch that no peer has taken by `do_free_batch`."""
    # Not the time: a leader that takes over may have the same one, and must not collect its dead forerunner's batches.
    tick_key = secrets.randbits(62)
    rows = [{"tick_key": tick_key, "batch_number": n, "arrow_rows": _to_bytes(each)} for n, each in enumerate(batches)]
    with database.coordinating() as session:
        _drop_batches(session)
        session.run_each("cluster/peers#post", rows)
    try:
        _work_until_done(database, work, tick_key)
    finally:
        with database.coordinating() as session:
            results = [_from_bytes(row.arrow_rows) for row in session.rows("cluster/peers#results", tick_key=tick_key)]
            _drop_batches(session)
    if len(results) < len(batches):
        raise DbmlError("Another leader has withdrawn the batches.")
    return results


def do_free_batch(database: Database, work: PeerWork) -> bool:
    """Do one batch that no peer holds, if there is one."""
    with database.coordinating() as session:
        for key in session.result("cluster/peers#waiting").mappings().all():
            if batch := session.row("cluster/peers#take", **key):
                result = work(session, _from_bytes(batch.arrow_rows))
                session.run("cluster/peers#hand_in", **key, arrow_rows=_to_bytes(result))
                return True
    return False


def _work_until_done(database: Database, work: PeerWork, tick_key: int) -> None:
    deadline = time.monotonic() + LEAST_PATIENCE_SECONDS
    while True:
        with database.reading() as session:
            if not session.value("cluster/peers#undone_count", tick_key=tick_key):
                return
        started = time.monotonic()
        if do_free_batch(database, work):
            now = time.monotonic()
            deadline = now + max(LEAST_PATIENCE_SECONDS, PATIENCE_IN_BATCHES * (now - started))
        elif time.monotonic() > deadline:
            raise DbmlError("Another worker has held its batch for too long.")
        else:
            time.sleep(POLL_SECONDS)


def _drop_batches(session: Session) -> None:
    session.run_each("cluster/peers#drop", [row._asdict() for row in session.rows("cluster/peers#take_all")])


def _to_bytes(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def _from_bytes(stored: bytes) -> pa.Table:
    return pa.ipc.open_stream(stored).read_all()
