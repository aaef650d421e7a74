"""A large refresh runs in batches side by side, and must give what one connection gives."""

import sqlite3
import threading
import time
from collections import namedtuple

import pytest
import sqlalchemy

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history import backlog
from dbml.history.refresh import refresh
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table
from tests.support.logs import event, load, select
from tests.support.training import on_one_database

Batch = namedtuple("Batch", "first_key last_key")
CACHES = (
    "clean_events",
    "attempts",
    "closings",
    "restart_gaps",
    "case_facts",
    "step_facts",
    "day_facts",
    "traced_cases",
)


def caches(database):
    return {cache: sorted(map(repr, select(database, f"select * from dbml_{cache}"))) for cache in CACHES}


@pytest.fixture
def batches_done(monkeypatch):
    """Makes a small log go side by side, five cases a batch, and notes each batch that got through."""
    done, rows, run = [], Session.rows, Session.run

    def small_batches(session, name, /, **binds):
        found = rows(session, name, **binds)
        if name.endswith("backlog#batches"):
            return [Batch(key, key + 4) for key in range(found[0][0], found[-1][1] + 1, 5)]
        return found

    def noting(session, name, /, **binds):
        count = run(session, name, **binds)
        done.extend([binds] * name.endswith("#write_batch"))
        return count

    monkeypatch.setattr(backlog, "PARALLEL_ABOVE_EVENTS", 100)
    monkeypatch.setitem(backlog.BATCHES_AT_ONCE, "sqlite", 2)
    monkeypatch.setattr(Session, "rows", small_batches)
    monkeypatch.setattr(Session, "run", noting)
    return done


def test_batches_give_what_one_connection_gives_and_leave_it_what_they_cannot_do(database, batches_done, monkeypatch):
    case_count = load_table(database, Simulation(chain_count=4, days=8, most_steps=6).events(), "log").case_count
    loaded = caches(database)
    assert len(loaded["case_facts"]) == case_count
    assert len(batches_done) == -(-case_count // 5) > backlog.BATCHES_AT_ONCE[database.dialect]

    assert refresh(database, full=True) == case_count
    assert len(batches_done) == 2 * -(-case_count // 5)
    assert caches(database) == loaded

    def no_more_connections():
        raise DbmlError("too many connections")

    monkeypatch.setattr(database, "coordinating", no_more_connections)
    monkeypatch.setattr(backlog, "BATCH_PROGRAM", "raise MemoryError")
    assert refresh(database, full=True) == case_count
    assert caches(database) == loaded
    assert not select(database, "select * from dbml_changed_cases")

    monkeypatch.setattr("sys.executable", "")
    assert refresh(database, full=True) == case_count


def test_batches_lose_no_case_when_the_search_path_puts_temporary_tables_last(postgres_database, batches_done):
    url = postgres_database.url.update_query_dict({"options": "-c search_path=public,pg_temp"})
    with Database(url) as database:
        case_count = load_table(database, Simulation(chain_count=4, days=8, most_steps=6).events(), "log").case_count
        assert batches_done
        assert len(caches(database)["case_facts"]) == case_count


@on_one_database
def test_a_writer_that_comes_in_between_two_batches_is_not_overwritten(database, batches_done, monkeypatch):
    load(database, [event(case, minute, "start", "a") for case in range(20) for minute in range(6)])
    run, intrusions = Session.run, [[event(7, 30, "case_end")]]

    def intruding(session, name, /, **binds):
        if name.endswith("#detach") and intrusions:
            # By now a process has read the second batch.
            time.sleep(0.3)
            with monkeypatch.context() as patch, Database(database.url) as other:
                patch.setitem(backlog.BATCHES_AT_ONCE, "sqlite", 1)
                patch.setattr("dbml.sources.load.refresh_changed", lambda _: 0)
                load(other, intrusions.pop())
        return run(session, name, **binds)

    monkeypatch.setattr(Session, "run", intruding)
    refresh(database, full=True)

    assert select(database, "select case_id from dbml_cases where state = 'finished'") == [("7",)]


@on_one_database
def test_a_long_writer_between_two_batches_is_waited_for(database, batches_done, monkeypatch):
    load(database, [event(case, minute, "start", "a") for case in range(20) for minute in range(6)])
    run, others = Session.run, [sqlite3.connect(database.url.database, check_same_thread=False)]

    def intruding(session, name, /, **binds):
        if name.endswith("#detach") and others:
            session.run_text("pragma busy_timeout = 20")
            others[0].execute("begin immediate")
            threading.Timer(0.3, others.pop().close).start()
        return run(session, name, **binds)

    monkeypatch.setattr(Session, "run", intruding)
    assert refresh(database, full=True) == 20
    assert not others


@on_one_database
def test_ctrl_c_during_a_copy_stays_an_interrupt_and_the_next_refresh_does_the_rest(database, batches_done):
    load(database, [event(case, minute, "start", "a") for case in range(20) for minute in range(6)])
    loaded = caches(database)

    def interrupt(_cursor, statement, *_):
        if "batch_file.dbml_attempts" in statement:
            raise KeyboardInterrupt

    sqlalchemy.event.listen(database.engine, "do_execute", interrupt)
    with pytest.raises(KeyboardInterrupt):
        refresh(database, full=True)
    sqlalchemy.event.remove(database.engine, "do_execute", interrupt)

    assert refresh(database) == 20
    assert caches(database) == loaded
