from datetime import timedelta

import pyarrow as pa
import pytest

from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.nights import at, load_deadlines, load_log, load_schedules, nightly, select, tick, tick_live


def night(day, extract_minutes=20, clock="01:00"):
    start = at(day, clock)
    middle = start + timedelta(minutes=extract_minutes + day % 3)
    end = middle + timedelta(minutes=60)
    rows = [("extract", start, "start"), ("extract", middle, "complete"), ("load", middle, "start")]
    return [("orders", f"n{day}", *row) for row in (*rows, ("load", end, "complete"), (None, end, "case_end"))]


def outcomes(database, view="dbml_step_runs"):
    return select(database, f"select outcome from {view} order by scheduled_at")["outcome"].tolist()


def alerts(database):
    rows = select(database, "select * from dbml_alerts where kind <> 'anomaly' order by raised_at")
    return rows[["kind", "subject"]].to_numpy().tolist()


@pytest.mark.parametrize("calendar", ["0 1 * * *", "none", None])
def test_a_step_has_outcomes_probabilities_and_alerts_as_a_run_has(database, calendar):
    load_log(database, *map(night, range(1, 11)), night(11, clock="01:30"))
    if calendar:
        load_schedules(database, ("orders", calendar))
    load_deadlines(database, ("orders", "01:40", "extract"), ("orders", "06:00"))
    tick_live(database, at(11, "01:32"))
    step = select(database, "select * from dbml_step_forecast where deadline_at is not null order by deadline_at").iloc[
        0
    ]
    assert (step.activity, step.deadline_at) == ("extract", at(11, "01:40"))
    assert step.miss_probability > 0.9
    for clock in ("01:41", "01:45", "01:55", "02:05"):
        tick_live(database, at(11, clock))
    subject = "orders n11, step extract"
    assert alerts(database) == [["deadline_at_risk", subject], ["deadline_missed", subject], ["recovered", subject]]
    assert outcomes(database)[:11] == ["on_time"] * 10 + ["late"]
    assert select(database, "select max(late_seconds) as most from dbml_step_runs")["most"][0] == 12 * 60
    assert outcomes(database, "dbml_runs")[:11] == ["on_time"] * 11


def test_a_step_that_is_missed_between_ticks_or_never_starts_is_told(database):
    load_log(database, *map(night, range(1, 11)), night(11, 50))
    load_schedules(database, ("orders", "0 1 * * *"))
    load_deadlines(database, ("orders", "+40m", "extract"))
    for moment in (at(11, "00:50"), at(11, "04:00"), at(12, "01:45")):
        tick_live(database, moment)
    missed = [subject for kind, subject in alerts(database) if kind == "deadline_missed"]
    assert missed == ["orders n11, step extract", "orders due Mar 12 01:00, step extract"]
    assert outcomes(database)[10:13] == ["late", "not_run", "pending"]


def test_changing_or_lifting_a_deadline_rewrites_no_past_outcome(database):
    load_log(database, nightly("orders", "01:00", 30))
    load_deadlines(database, ("orders", "01:10"))
    assert tick(database, at(10, "12:00"))["orders"].miss_probability == 1
    load_deadlines(database, ("orders", "02:00"))
    assert tick(database, at(10, "12:01"))["orders"].deadline_at == at(11, "02:00")
    load_deadlines(database, ("orders", ""))
    assert select(database, "select count(deadline_at) as kept from dbml_runs")["kept"][0] == 10
    assert outcomes(database, "dbml_runs")[:10] == ["late"] * 10


@pytest.mark.parametrize("header", [("job", "sla"), ("job", "sla", "step"), ("pipeline", "due_by", "job")])
def test_usual_headers_are_understood(database, header):
    load_log(database, night(1))
    table = pa.Table.from_pylist([dict(zip(header, ("orders", "1:10 AM", "extract"), strict=False))])
    load_table(database, table, "deadlines", LoadOptions(kind="deadlines"))
    assert outcomes(database, "dbml_step_runs" if len(header) == 3 else "dbml_runs") == ["late"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("order", "05:00")], "Unknown process: order"),
        ([("orders", "05:00", "extrct")], "Unknown step: extrct of orders"),
        ([("orders", "soon")], r"row \d \(orders\): Cannot read the deadline"),
        ([("orders", "05:00"), ("orders", "06:00")], "another deadline"),
    ],
)
def test_a_bad_row_refuses_the_file(database, rows, message):
    load_log(database, night(1))
    with pytest.raises(DbmlError, match=message):
        load_deadlines(database, ("orders", "04:00", "load"), *rows)
    assert outcomes(database) == []


def test_a_process_with_a_deadline_that_falls_silent_keeps_missing_it(database):
    load_log(database, nightly("orders", "01:00", 30))
    load_deadlines(database, ("orders", "02:00"))
    tick(database, at(10, "12:00"))
    assert tick(database, at(17, "03:00"))["orders"].miss_probability == 1
    assert outcomes(database, "dbml_runs")[10:17] == ["not_run"] * 7


def test_runs_judged_with_no_calendar_keep_their_outcomes_under_one(database):
    load_log(database, nightly("orders", "01:00", 30))
    load_schedules(database, ("orders", "none", "01:10"))
    tick(database, at(10, "12:00"))
    load_schedules(database, ("orders", "0 1 * * *", "02:00"))
    refresh(database, full=True)
    assert tick(database, at(10, "13:00"))["orders"].deadline_at == at(11, "02:00")
    assert outcomes(database, "dbml_runs")[:11] == ["late"] * 10 + ["pending"]
