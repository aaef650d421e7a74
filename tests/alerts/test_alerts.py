import pytest
from sqlalchemy.exc import DBAPIError

from dbml import times
from dbml.alerts.stage import alert
from dbml.database.health import record_failure, record_success
from dbml.errors import DbmlError
from dbml.monitoring.tick import score
from tests.support.live import Source
from tests.support.nights import at, case, load_log, load_schedules, load_three_chains, nightly, select


@pytest.fixture
def live_tick(database, monkeypatch):
    """Sets the clock, and ticks."""

    def tick(moment):
        monkeypatch.setattr(times, "now_ms", lambda: times.to_ms(moment))
        score(database)

    return tick


def kinds(database):
    return select(database, "select kind from dbml_alerts order by raised_at, kind")["kind"].tolist()


def test_a_night_of_trouble_is_told_once_under_its_cause(database, receiver, live_tick):
    load_three_chains(
        database,
        case("extract", at(11, "01:00"), 25, "error", case_id="night"),
        case("extract", at(11, "01:32"), 1, "error", case_id="night"),
        case("extract", at(11, "01:36"), 4, case_id="night"),
        case("transform", at(11, "01:41"), 30),
        case("report", at(11, "02:12"), 30),
        report_deadline="02:38",
    )
    for clock in ("01:30", "01:32", "01:34"):
        live_tick(at(11, clock))
    assert receiver.titles() == ["Blocked: extract night and 1 more"]
    assert "Waiting behind it: transform, report." in receiver.taken[0]["message"]
    assert set(select(database, "select cause from dbml_alerts")["cause"]) == {"extract night"}
    for clock in ("01:45", "02:39", "02:45", "02:46"):
        live_tick(at(11, clock))
    assert kinds(database) == ["blocked", "deadline_at_risk", "recovered", "deadline_missed", "recovered"]
    assert "finished, 4 min late" in receiver.taken[-1]["message"]
    assert select(database, "select delivered_at from dbml_alerts")["delivered_at"].notna().all()


def test_overdue_then_started_and_a_miss_between_ticks(database, receiver, live_tick):
    load_log(database, nightly("orders", "01:00", 30), case("orders", at(11, "01:20"), 30))
    load_schedules(database, ("orders", "0 1 * * *", "+3h"))
    for clock in ("01:10", "01:15", "01:21"):
        live_tick(at(11, clock))
    assert receiver.titles() == ["Overdue: orders due Mar 11 01:00", "Recovered: orders due Mar 11 01:00"]
    live_tick(at(12, "00:59"))
    load_log(database, case("orders", at(12, "01:00"), 200))
    live_tick(at(12, "04:30"))
    assert kinds(database)[2:] == ["anomaly", "deadline_missed"]
    assert len(receiver.taken) == 3


def test_history_wakes_nobody(database, receiver, live_tick):
    load_three_chains(database, case("extract", at(11, "01:00"), 10, "error"), report_deadline="02:00")
    score(database, at(11, "03:00"))
    assert (kinds(database), receiver.taken) == ([], [])
    load_log(
        database,
        case("extract", at(11, "04:00"), 30, case_id="0311-0100"),
        case("transform", at(11, "04:31"), 30),
        case("report", at(11, "05:02"), 200),
    )
    load_schedules(database, ("report", "10 1 * * *", "09:00"))
    live_tick(at(11, "12:00"))
    assert (kinds(database), receiver.taken) == ([], [])


def test_a_failing_job_is_told_once_and_recovers_once_it_holds(database, receiver):
    for minute, is_failing in enumerate([True, True, False, True, False, False, False, False, False, False, False]):
        now_ms = times.to_ms(at(11, f"01:{minute}"))
        with database.writing() as session:
            if is_failing:
                record_failure(session, "train", now_ms, DbmlError("The disk is full."))
            else:
                record_success(session, "train", now_ms)
        alert(database, now_ms)
    assert receiver.titles() == ["Job failed: dbml job train", "Recovered: dbml job train"]


def test_a_tick_that_fails_says_so(database, receiver, live_tick):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("alter table dbml_scores rename to dbml_mislaid")
    with pytest.raises(DBAPIError):
        live_tick(at(11, "01:00"))
    assert receiver.titles() == ["Job failed: dbml job score"]


def test_a_run_logged_as_one_row_is_on_time_and_takes_no_time(database, receiver, live_tick):
    load_log(database, *(case("ping", at(day, "01:00"), 0) for day in range(1, 12)))
    load_schedules(database, ("ping", "0 1 * * *", "+5m"))
    for clock in ("00:59", "01:10"):
        live_tick(at(11, clock))
    assert receiver.taken == []
    assert select(database, "select slack_seconds from dbml_forecast")["slack_seconds"][0] > 290


def test_rejected_rows_of_an_attached_table_are_told_once_and_without_their_cells(database, receiver, live_tick):
    source = Source(database, database)
    source.run("create table log (run_id text, iban text, started_at text, ended_at text, status text)")
    start, end = at(11, "01:00").isoformat(), at(11, "01:05").isoformat()
    source.insert("log", ("s1", "XX01", start, end, "case_end"))
    source.attach()
    live_tick(at(11, "01:10"))
    assert receiver.taken == []

    source.insert("log", ("s2", "XX02", start, end, "GUASTO"))
    for clock in ("01:11", "01:12"):
        live_tick(at(11, clock))

    assert receiver.titles() == ["Job failed: dbml job attach/log/rejected"]
    assert "unknown status" in str(receiver.taken)
    assert "XX02" not in str(receiver.taken)
