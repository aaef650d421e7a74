"""A source that is down or silent harms nothing else, and its password goes nowhere."""

import os
import signal
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta
from threading import Thread

import pytest

from dbml.database.connection import Database
from dbml.database.urls import storable_url
from dbml.errors import DbmlError
from dbml.monitoring.tick import score
from dbml.sources.live.access import parse_source_url
from dbml.sources.live.sync import sync
from tests.support import postgres
from tests.support.live import Source, at, control, query

LOG = "create table log (case_id text, occurred_at timestamptz)"
PASSWORD = "hunter2%40x"


def test_a_missing_file_shows_in_health_while_the_tick_and_the_other_sources_carry_on(local, tmp_path):
    path = tmp_path / "their log #1.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(LOG)
    Source(local.database, None, f"sqlite:///{path}").attach("away", table="log")
    local.run(LOG)
    local.attach("here", table="log")
    local.insert("log", ("r", at(0)))
    moved = path.rename(tmp_path / "moved.db")
    score(local.database)
    assert local.events() == [("r", "", 0, "complete")]
    assert list(local.health()) == ["attach/away"]
    assert not path.exists()
    moved.rename(path)
    local.sync()
    assert local.health() == {}


def test_a_view_that_never_ends_is_given_up(source, dialect):
    source.run(LOG.replace("log", "rows"))
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
    source.run(f"create view log as select * from rows where case when case_id = 'r' then ({endless}) end > 0")
    source.attach(timeout=timedelta(seconds=1))
    source.insert("rows", ("r", at(0)))
    assert list(sync(source.database)) == ["log"]
    assert "no answer in" in source.health()["attach/log"]


@pytest.mark.parametrize("dialect", ["postgresql"], indirect=True)
def test_waiting_for_a_locked_table_does_not_hold_the_writer_lock(local):
    local.run(LOG)
    local.attach()
    with local.owner.connect() as locker:
        locker.exec_driver_sql("lock table log")
        locker.exec_driver_sql("insert into log values ('r', now())")
        reader = Thread(target=sync, args=[local.database])
        reader.start()
        while reader.is_alive() and not query(local.database, "select 1 from pg_locks where not granted"):
            pass
        assert locker.exec_driver_sql("select only_row from dbml_state for update nowait").scalar() == 1
        locker.commit()
    reader.join()
    assert local.health() == {}
    local.sync()
    assert len(local.events()) == 1


def test_a_server_with_a_password_that_freezes_and_stops(postgres_binaries, tmp_path, monkeypatch, caplog):
    with (
        postgres.throwaway_server({"fsync": "off"}) as server,
        Database(server.url()) as owner,
        Database(f"sqlite:///{tmp_path}/dbml.db") as database,
    ):
        source = Source(database, owner, server.url(user=f"reader:{PASSWORD}"))
        for statement in (LOG, "create role reader login password 'hunter2@x'", "grant select on log to reader"):
            source.run(statement)
        rules = server.folder / "data" / "pg_hba.conf"
        rules.write_text("local all reader scram-sha-256\n" + rules.read_text())
        control(server, "restart")
        report = source.attach("their-log", table="log", timeout=timedelta(seconds=2))
        assert "DBML_SOURCE_PASSWORD_THEIR_LOG" in report.sources[0].notes[-1]

        source.insert("log", ("r", at(0)))
        monkeypatch.setenv("DBML_SOURCE_PASSWORD_THEIR_LOG", "hunter2, mistyped")
        assert "authentication failed" in str(sync(database)["their-log"])
        monkeypatch.setenv("DBML_SOURCE_PASSWORD_THEIR_LOG", "hunter2@x")
        source.sync()
        assert len(source.events()) == 1

        postmaster = int((server.folder / "data" / "postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGSTOP)
        try:
            assert list(sync(database)) == ["their-log"]
        finally:
            os.kill(postmaster, signal.SIGCONT)
        control(server, "stop")
        score(database)
        assert list(source.health()) == ["attach/their-log"]
    assert "hunter2" not in caplog.text + repr(report)
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:hunter2@h/d",
        "postgresql://u@h/d?password=hunter2&sslmode=require",
        "postgresql://u@h/d?sslpassword=hunter2",
        "mysql://u@h/d?passwd=hunter2",
        "mssql://u@h/d?driver=ODBC+Driver+18+for+SQL+Server&PWD=hunter2",
        "snowflake://u:hunter2@account/d/schema?private_key=hunter2",
        "oracle://u:hunter2@h/?service_name=s&wallet_password=hunter2",
    ],
)
def test_no_spelling_of_a_password_is_stored(url):
    assert "hunter2" not in storable_url(parse_source_url(url))


def test_a_password_with_a_bare_at_sign_is_refused_without_repeating_it():
    with pytest.raises(DbmlError, match="%40") as refusal:
        parse_source_url("postgresql://u:x@hunter2@h/d")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("dialect", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("scheme", "advice"),
    [
        ("mssql", "pip install pyodbc"),
        ("mysql+mysqldb", "pip install mysqlclient"),
        ("mysql+aiomysql", "Begin the URL with mysql://"),
        ("warehouse", "no dialect warehouse"),
    ],
)
def test_a_missing_driver_is_named(database, scheme, advice, monkeypatch):
    for module in ("pyodbc", "MySQLdb"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DbmlError, match=advice) as refusal:
        Source(database, None, f"{scheme}://u:hunter2@/d").attach()
    assert "hunter2" not in str(refusal.value)
