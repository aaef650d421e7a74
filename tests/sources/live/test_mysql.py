"""MySQL's dialect as a source, on a real MariaDB server."""

import os
import signal
from datetime import UTC, datetime, timedelta

import pytest

from dbml.errors import DbmlError
from dbml.sources.live.access import parse_source_url, reading_source
from dbml.sources.live.registry import list_attachments
from dbml.sources.live.sync import sync
from tests.support.live import query

STEPS = """create table `job log` (
    id int auto_increment primary key, run_id varchar(20), `step%` varchar(20), started_at {0} null, ended_at {0} null,
    status enum('running', 'ok', 'failed'),
    `rows` decimal(10), payload blob, updated_at timestamp null, key (updated_at)
)"""
STEP = {"table": "job log", "columns": {"activity": "step%"}}
LOG = "create table log (case_id varchar(20), occurred_at timestamp(3) null, key (occurred_at))"

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"], indirect=True)


@pytest.fixture
def maria(database, mariadb_server):
    return mariadb_server.source(database)


def add_step(maria, run, start, end, status):
    """The times are on 4 March 2024, by the server's clock, which is nine hours ahead of UTC."""
    start, end = (f"2024-03-04 {time}" if time else "0000-00-00" for time in (start, end))
    maria.insert("`job log`", (None, run, "café 100%", start, end, status, 12, b"\xff" * 40, None))


@pytest.mark.parametrize(
    ("kind", "timezone"), [("timestamp(6)", None), ("timestamp", "Europe/Rome"), ("datetime", "Asia/Tokyo")]
)
def test_a_timestamp_is_an_instant_and_a_datetime_is_in_the_given_zone(maria, kind, timezone):
    maria.run(STEPS.format(kind))
    add_step(maria, "r", "09:00", "09:05", "ok")
    add_step(maria, "s", "09:10", None, "running")
    report = maria.attach(timezone=timezone, where="`step%` like '%:%' or run_id like '%'", **STEP)
    first = [("r", "café 100%", 0, "start"), ("r", "café 100%", 5, "complete"), ("s", "café 100%", 10, "start")]
    assert (maria.events(), maria.reasons()) == (first, [])
    assert "payload" not in report.sources[0].attributes
    assert query(maria.database, "select max(row_count) from dbml_events") == [(12,)]

    maria.run("update `job log` set ended_at = '2024-03-04 09:20', status = 'failed' where run_id = 's'")
    maria.sync()
    assert maria.events() == [*first, ("s", "café 100%", 20, "error")]


def test_a_datetime_with_no_zone_is_refused(maria):
    maria.run(STEPS.format("datetime"))
    with pytest.raises(DbmlError, match="--timezone"):
        maria.attach(**STEP)


def test_an_old_row_is_seen_at_once_by_its_changed_at(maria):
    maria.run(STEPS.format("timestamp"))
    for number in range(60):
        add_step(maria, f"r{number:02}", "09:00", "09:05", "ok")
    maria.attach(slice_rows=1, **STEP)
    maria.run("update `job log` set status = 'failed', updated_at = now() where run_id = 'r20'")
    maria.sync(datetime.now(UTC))
    assert [case for case, *_, kind in maria.events() if kind == "error"] == ["r20"]


def test_backdated_rows_of_a_table_ordered_by_time_and_named_with_its_schema(maria):
    maria.run(LOG)
    maria.insert("log", *[("r", f"2024-03-04 09:{minute:02}:00.250") for minute in range(0, 40, 2)])
    maria.attach(table=f"{maria.owner.url.database}.LOG", slice_rows=3)
    maria.insert("log", ("late", "2024-03-04 09:05"), ("new", "2024-03-04 10:00"))
    maria.sync()
    assert len(maria.events()) == 22
    assert maria.events()[:2] == [("late", "", 5, "complete"), ("new", "", 60, "complete")]
    with pytest.raises(DbmlError, match="no table or view"):
        maria.attach(table="nowhere.log")


def test_measures_and_schedules(maria):
    maria.run("create table readings (entity varchar(9), occurred_at timestamp, load_avg decimal(4, 2))")
    maria.insert("readings", ("a", "2024-03-04 09:00", 1.5), ("a", "2024-03-04 09:10", 2))
    assert maria.attach("readings", kind="measures").sources[0].row_count == 2
    assert query(maria.database, "select min(occurred_ms) from dbml_entity_rows") == [(1_709_510_400_000,)]
    maria.run("create table plans (process text, calendar text, deadline time)")
    maria.insert("plans", ("etl", "0 2 * * TUE-SUN", "07:00"))
    maria.attach("plans", kind="schedules", where="process like 'e%'")
    assert query(maria.database, "select calendar, deadline from dbml_schedule_rules") == [("0 2 * * tue-sun", "07:00")]


def test_a_read_can_write_nothing(maria):
    maria.run(LOG)
    for statement in ("insert into log values ('r', now())", "drop table log"):
        with (
            pytest.raises(DbmlError, match="READ ONLY"),
            reading_source(maria.database, parse_source_url(maria.url), 20) as source,
        ):
            source.run_text(statement)


def test_a_slow_locked_or_frozen_server_is_given_up(maria, mariadb_server):
    maria.run(LOG.replace("log", "`rows`"))
    maria.run(
        "create view log as select * from `rows` where "
        "(select sum(seq) from seq_1_to_99999999999 where seq > length(case_id)) > 0"
    )
    maria.attach(timeout=timedelta(seconds=1))
    with maria.owner.connect() as locker:
        locker.exec_driver_sql("lock table `rows` write")
        assert "no answer in 1 s" in str(sync(maria.database)["log"])
    maria.insert("`rows`", ("r", "2024-03-04"))
    assert "no answer in 1 s" in str(sync(maria.database)["log"])

    pid = int((mariadb_server.folder / "pid").read_text())
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(DbmlError, match="no answer in 1 s"):
            maria.attach(timeout=timedelta(seconds=1))
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_password_is_neither_stored_nor_shown(maria, mariadb_server, database_url, monkeypatch, caplog):
    name = maria.owner.url.database
    maria.run(LOG)
    maria.run("create user reader@localhost identified by 'hunter2@x'")
    maria.run("grant select on log to reader@localhost")
    maria.url = mariadb_server.url(name, "reader:hunter2%40x").replace("mysql+pymysql", "mariadb")
    report = maria.attach()
    maria.insert("log", ("r", "2024-03-04 09:00"))
    monkeypatch.setenv("DBML_SOURCE_PASSWORD_LOG", "hunter2, mistyped")
    refusal = str(sync(maria.database)["log"])
    assert "Access denied" in refusal
    monkeypatch.setenv("DBML_SOURCE_PASSWORD_LOG", "hunter2@x")
    maria.sync()
    assert maria.events() == [("r", "", 0, "complete")]
    stored = query(maria.database, "select definition from dbml_attachments")
    assert "hunter2" not in repr([report, refusal, stored, list_attachments(maria.database), caplog.text])
