import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbml.errors import DbmlError
from dbml.schedules.matching import Case, Slot, match_cases
from dbml.schedules.store import Schedule, store_dependencies, store_schedules
from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions
from tests.support.nights import at, case, load_dependencies, load_log, load_schedules, nightly, select, tick

HOUR_MS = 3_600_000


def runs_of(database, columns="outcome"):
    return select(database, f"select {columns} from dbml_runs order by scheduled_at").to_numpy().tolist()


def excluded(database):
    cases = select(database, "select case_id, excluded_reason from dbml_cases where excluded_reason is not null")
    return dict(cases.to_numpy().tolist())


def test_each_run_is_judged_alone(database):
    load_schedules(database, ("orders", "0 23 * * *", "01:00"))
    load_log(
        database,
        case("orders", at(1, "23:00"), 30),
        case("orders", at(3, "00:50"), 30),
        case("orders", at(4, "23:00"), 5, "case_failed"),
        case("orders", at(5, "23:00"), 5, "case_failed"),
        case("orders", at(5, "23:30"), 30),
        case("orders", at(6, "12:00"), 300),
        case("orders", at(6, "22:59"), 30),
    )
    runs = select(database, "select * from dbml_runs order by scheduled_at").head(7)
    assert runs["outcome"].tolist() == ["on_time", "late", "not_run", "failed", "on_time", "on_time", "pending"]
    assert runs["case_id"].fillna("").tolist() == [
        "0301-2300",
        "0303-0050",
        "",
        "0304-2300",
        "0305-2330",
        "0306-2259",
        "",
    ]
    assert runs["late_seconds"].head(2).tolist() == [0, 1200]
    assert excluded(database) == {"0304-2300": "failed", "0305-2300": "failed", "0306-1200": "manual"}
    assert select(database, "select max(mean_seconds) as longest from dbml_weekday_stats")["longest"][0] == 1800
    dates = select(database, "select business_date from dbml_cases order by started_at")["business_date"]
    assert [str(day)[8:10] for day in dates] == ["02", "03", "05", "06", "06", "06", "07"]


def test_a_run_across_a_clock_change_keeps_its_local_deadline(database):
    rows = pa.table({"started_at": ["2024-03-31 01:30"], "ended_at": ["2024-03-31 04:10"], "process": ["orders"]})
    load_table(database, rows, "log", LoadOptions(timezone="Europe/Rome"))
    load_schedules(database, ("orders", "30 1 * * *", "04:00"))
    run = select(database, "select * from dbml_runs order by scheduled_at").iloc[0]
    assert (run.scheduled_at, run.deadline_at) == (at(31, "00:30"), at(31, "02:00"))
    assert (run.outcome, run.late_seconds, str(run.deadline_local)[11:16]) == ("late", 600, "04:00")


def test_changing_a_schedule_rewrites_no_past_deadline(database):
    load_log(database, nightly("orders", "02:00", 30, range(1, 4)))
    load_schedules(database, ("orders", "0 2 * * *", "02:15"))
    tick(database, at(3, "12:00"))
    load_schedules(database, ("orders", "0 4 * * *", "06:00"))
    past = [[at(day, "02:00"), at(day, "02:15"), "late"] for day in (1, 2, 3)]
    assert runs_of(database, "scheduled_at, deadline_at, outcome")[:4] == [
        *past,
        [at(4, "04:00"), at(4, "06:00"), "pending"],
    ]

    load_schedules(database, ("orders", "0 2 * * *", "02:15"))
    assert runs_of(database, "scheduled_at, deadline_at, outcome")[:4] == [
        *past,
        [at(4, "02:00"), at(4, "02:15"), "pending"],
    ]

    load_schedules(database, ("orders", "forget"))
    assert runs_of(database) == []


def test_older_history_and_holidays_may_come_after_the_schedule(database):
    load_log(database, case("close", at(32 + 30, "06:00"), 30))
    load_schedules(database, ("close", "workday 1 06:00", "07:00"))
    load_log(database, case("close", at(1, "06:00"), 30), case("close", at(33, "06:00"), 30))
    assert runs_of(database) == [["on_time"], ["late"], ["on_time"]]
    load_table(database, pa.table({"holiday_date": ["2024-04-01"]}), "holidays", LoadOptions(kind="holidays"))
    assert runs_of(database, "scheduled_at, outcome") == [[at(day, "06:00"), "on_time"] for day in (1, 33, 62)]


def test_a_manual_process_stays_out_of_the_statistics(database):
    load_log(database, nightly("repair", "10:00", 30, range(1, 3)))
    load_schedules(database, ("repair", "manual"))
    assert set(excluded(database).values()) == {"manual"}
    assert select(database, "select process from dbml_weekday_stats").empty
    load_schedules(database, ("repair", "forget"))
    assert excluded(database) == {}
    assert len(select(database, "select process from dbml_weekday_stats")) == 2


def test_a_cycle_or_an_unknown_process_is_refused_by_name(database):
    load_schedules(database, *((name, "0 1 * * *") for name in ("a", "b", "c")))
    load_dependencies(database, ("b", "a"), ("c", "a; b"), ("c", "c"))
    with pytest.raises(DbmlError, match=r"cycle: .*a waits for c"):
        load_dependencies(database, ("a", "c"))
    with pytest.raises(DbmlError, match="Unknown process: typo"):
        load_dependencies(database, ("b", "typo"))
    assert len(select(database, "select process from dbml_dependencies")) == 4
    assert "c on b" in load_dependencies(database, ("c", "a")).sources[0].notes[0]


def test_a_preset_never_replaces_what_was_given(database):
    load_schedules(database, ("a", "0 1 * * *", "07:00"), ("b", "0 1 * * *"))
    load_dependencies(database, ("b", "a"))
    with database.writing() as session:
        store_schedules(session, [Schedule("a", "@hourly"), Schedule("c", "@daily")], origin="preset")
        store_dependencies(session, {"b": [], "c": ["b"]}, origin="preset")
    assert select(database, "select calendar from dbml_schedules order by process")["calendar"].tolist() == [
        "0 1 * * *",
        "0 1 * * *",
        "@daily",
    ]
    assert len(select(database, "select process from dbml_dependencies")) == 2


def test_a_bad_row_refuses_the_whole_file(database, tmp_path):
    path = tmp_path / "schedules.csv"
    path.write_text("Process;Cron;SLA\na;0 1 * * *;07:00\nb;0 25 * * *;07:00\n")
    with pytest.raises(DbmlError, match=r"schedules.csv: row \d \(b\): Cannot read the calendar"):
        load_files(database, [path], LoadOptions(kind="schedules"))
    assert select(database, "select process from dbml_schedules").empty


def hourly_slots(count):
    return [Slot(hour * HOUR_MS, (hour + 1) * HOUR_MS, 0) for hour in range(1, count + 1)]


def test_runs_that_queue_behind_a_long_one_start_in_order():
    times = [(1, 3.2), (3.21, 3.4), (3.41, 3.6), (4, 4.2)]
    cases = [Case(key, int(start * HOUR_MS), int(end * HOUR_MS)) for key, (start, end) in enumerate(times)]
    matches = [match for _, match in match_cases(hourly_slots(5), cases, 0, queues=True)]
    assert matches == [(hour * HOUR_MS, False) for hour in (1, 2, 3, 4)]


@given(
    st.lists(st.tuples(st.integers(0, 400), st.none() | st.integers(1, 150)), max_size=12),
    st.integers(0, 400),
    st.booleans(),
)
def test_matching_from_a_time_on_agrees_with_matching_everything(runs, from_minute, queues):
    cases = [
        Case(key, start * 60_000, length and (start + length) * 60_000)
        for key, (start, length) in enumerate(sorted(runs, key=lambda run: run[0]))
    ]
    whole = dict(match_cases(hourly_slots(6), cases, 0, queues=queues))
    stored = [Case(c.case_key, c.started_ms, c.finished_ms, c.started_ms, whole[c].scheduled_ms) for c in cases]
    later = [match for _, match in match_cases(hourly_slots(6), stored, from_minute * 60_000, queues=queues)]
    assert later == [match for c, match in whole.items() if c.started_ms >= from_minute * 60_000]


def test_a_calendar_that_does_not_fit_the_log_is_pointed_out(database):
    load_log(database, nightly("early", "01:00", 5), nightly("fine", "02:00", 5))
    (note,) = load_schedules(database, ("early", "0 2 * * *"), ("fine", "0 2 * * *")).notes
    assert "scheduled time: early. Check the calendar and timezone" in note


def test_cells_as_a_spreadsheet_or_a_mac_saves_them(database):
    load_log(database, case("caf\u00e9", at(1), 5))
    load_schedules(database, ("cafe\u0301", "14/03/2024 05:30", "7:00:00 AM"), ("serial", "45365.22917"))
    load_dependencies(database, ("serial", "cafe\u0301"))
    stored = select(database, "select process, calendar from dbml_schedules order by process").to_numpy().tolist()
    assert stored == [["caf\u00e9", "2024-03-14 05:30"], ["serial", "2024-03-14 05:30"]]
