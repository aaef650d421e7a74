from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbml.schedules.triggers import OBSERVED, TriggeredCase, TriggeredRun, match_triggered
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.support.nights import (
    at,
    case,
    is_near,
    load_deadlines,
    load_dependencies,
    load_log,
    load_schedules,
    nightly,
    select,
    tick,
    tick_live,
)

FAULTS = Path(__file__).parents[1] / "examples" / "faults"
KINDS = {"digest_schedule": "schedules", "feed_none": "schedules", "digest_needs_feed": "dependencies"}
BEFORE_NOON = datetime(2025, 6, 20, 11, 55, tzinfo=UTC)


def load(database, *names):
    for name in names:
        load_files(database, [FAULTS / f"{name}.csv"], LoadOptions(kind=KINDS.get(name, "events")))


def outcomes(database, process):
    return select(database, f"select outcome from dbml_runs where process = '{process}' order by scheduled_at")[
        "outcome"
    ].tolist()


@pytest.mark.parametrize("more", [(), ("feed_none",)])
def test_a_report_behind_a_parent_with_no_schedule_is_not_safe(database, more):
    load(database, "feed_and_digest", "digest_schedule", "digest_needs_feed", *more)
    digest = tick(database, BEFORE_NOON)["digest"]
    assert (digest.miss_probability, digest.waiting_on) == (1, "feed")
    assert digest.eta_at > BEFORE_NOON + timedelta(hours=2)


def test_a_parent_with_no_schedule_counts_once_for_each_run(database):
    load(database, "feed_and_digest", "digest_schedule", "digest_needs_feed")
    forecast = tick(database, BEFORE_NOON - timedelta(days=1))
    assert forecast["digest"].miss_probability < 0.05
    assert "feed" not in forecast
    assert tick(database, BEFORE_NOON - timedelta(hours=20))["digest"].waiting_on == "feed"


def test_a_parent_that_has_never_run_gives_no_eta_and_a_rare_one_is_not_awaited(database):
    load_log(
        database, nightly("report", "06:00", 10), nightly("audit", "06:00", 10), nightly("rates", "01:00", 5, [1, 8])
    )
    load_schedules(database, ("report", "0 6 * * *", "07:00"), ("audit", "0 6 * * *", "07:00"), ("feed", "none"))
    load_dependencies(database, ("report", "feed"), ("audit", "rates"))
    forecast = tick(database, at(11, "05:00"))
    assert pd.isna(forecast["report"].miss_probability)
    assert forecast["report"].waiting_on == "feed"
    assert forecast["audit"].miss_probability < 0.05


def test_a_deadline_on_no_calendar_is_checked(database):
    load(database, "feed_and_digest", "feed_running", "feed_none")
    feed = tick_live(database, BEFORE_NOON)["feed"]
    assert (feed.deadline_at, feed.miss_probability) == (BEFORE_NOON.replace(hour=10, minute=0), 1)
    assert outcomes(database, "feed") == ["on_time", "late", "on_time", "on_time", "late"]
    assert select(database, "select kind from dbml_alerts")["kind"].tolist() == ["deadline_missed"]


@pytest.mark.parametrize("calendar", ["none", "manual"])
def test_with_no_calendar_an_offset_counts_from_the_start_and_nothing_is_expected(database, calendar):
    load_log(
        database, case("fix", at(1, "09:00"), 10), case("fix", at(1, "15:00"), 40), case("fix", at(4, "23:50"), 15)
    )
    load_schedules(database, ("fix", calendar, "+20m"))
    assert tick(database, at(9)) == {}
    assert outcomes(database, "fix") == ["on_time", "late", "on_time"]


def test_a_child_with_no_schedule_is_forecast_behind_its_parent(database):
    load(database, "feed_and_digest", "feed_running", "digest_needs_feed")
    assert tick(database, BEFORE_NOON - timedelta(hours=1)) == {}
    forecast = tick(database, BEFORE_NOON)
    assert (forecast["digest"].state, forecast["digest"].waiting_on_process) == ("waiting", "feed")
    assert forecast["digest"].expected_start_at >= forecast["feed"].eta_at


def load_followers(database, *more_rows):
    history = nightly("extract", "01:00", 30), nightly("transform", "01:31", 30), nightly("report", "02:02", 30)
    load_log(database, *history, *more_rows)
    load_schedules(database, ("extract", "0 1 * * *"))
    load_dependencies(database, ("transform", "extract"), ("report", "transform"))
    load_deadlines(database, ("report", "03:00"))


def test_followers_get_no_calendar_and_keep_their_run_from_before_its_start_to_its_end(database):
    night = (
        case("extract", at(11, "02:30"), 30),
        case("transform", at(11, "03:01"), 30),
        case("report", at(11, "03:32"), 30),
    )
    load_followers(database, *night)
    assert is_near(tick(database, at(11, "00:30"))["report"].eta_at, at(11, "02:32"), 3)
    assert select(database, "select process from dbml_schedules")["process"].tolist() == ["extract"]
    for clock in ("02:40", "03:10", "03:40"):
        report = tick(database, at(11, clock))["report"]
        assert (report.scheduled_at, report.deadline_at, report.miss_probability) == (
            at(11, "01:00"),
            at(11, "03:00"),
            1,
        )
    tick(database, at(12, "03:30"))
    assert outcomes(database, "report")[9:13] == ["on_time", "late", "not_run", "pending"]


def test_a_follower_that_does_not_start_is_overdue(database):
    load_followers(database, case("extract", at(11, "01:00"), 30))
    forecast = tick(database, at(11, "02:00"))
    assert (forecast["transform"].state, forecast["report"].waiting_on) == ("overdue", "transform")


def test_runs_laid_out_day_by_day_are_those_laid_out_at_once(database):
    load_followers(database)
    for day in (11, 12, 13):
        for process, clock in (("extract", "01:00"), ("transform", "01:31"), ("report", "02:02")):
            load_log(database, case(process, at(day, clock), 30))
        tick(database, at(day, "12:00"))
    query = "select scheduled_at, case_id, deadline_at, outcome from dbml_runs where process = 'report' order by 1"
    by_day = select(database, query).head(14)
    load_schedules(database, ("report", "forget"))
    assert select(database, query).head(14).equals(by_day)
    assert by_day["outcome"].tolist() == ["on_time"] * 13 + ["pending"]


@given(st.lists(st.tuples(st.integers(1, 90), st.integers(1, 90)), max_size=12))
def test_each_run_of_a_parent_gets_the_case_that_followed_it_though_they_overlap(steps):
    minute, started_ms, ended_ms, led = 60_000, 0, 0, []
    for wait, length in steps:
        started_ms += wait * minute
        ended_ms = max(started_ms, ended_ms) + length * minute
        led.append(TriggeredRun(started_ms, OBSERVED, ended_ms))
    cases = [TriggeredCase(key, run.ready_ms + 1000, has_failed=0) for key, run in enumerate(led)]
    assert [run for _, run in match_triggered(led, cases)] == led


@pytest.mark.parametrize(("calendar", "waits"), [("0 3 * * *", True), ("0 3 * * *; triggered", False)])
def test_a_process_that_its_clock_and_its_parent_both_start_waits_for_neither(database, calendar, waits):
    load_log(database, nightly("feed", "02:50", 60), nightly("digest", "03:00", 10), nightly("digest", "03:52", 10))
    load_schedules(database, ("feed", "50 2 * * *"), ("digest", calendar))
    load_dependencies(database, ("digest", "feed"))
    assert (tick(database, at(11, "01:00"))["digest"].eta_at > at(11, "03:50")) == waits
    assert len(select(database, "select 1 from dbml_cases where excluded_reason = 'manual'")) == 10 * waits


@pytest.mark.parametrize("silent", ["feed", "sales"])
def test_a_deadline_is_still_checked_when_a_process_upstream_stays_silent(database, silent):
    def night(day):
        feed = case("feed", at(day, "01:00"), 15 + day * 7 % 23)
        sales = case("sales", feed[-1][3] + timedelta(seconds=20), 20 + day * 5 % 17)
        return feed, sales, case("report", sales[-1][3] + timedelta(seconds=20), 10)

    load_log(database, *(rows for day in range(1, 21) for rows in night(day)))
    load_deadlines(database, ("report", "03:00"))
    assert tick(database, at(21, "00:30"))["report"].miss_probability < 0.1
    if silent == "sales":
        load_log(database, *(night(day)[0] for day in range(21, 29)))
    report = tick(database, at(28, "04:00"))["report"]
    assert (report.deadline_at, report.miss_probability, report.waiting_on) == (at(28, "03:00"), 1, silent)
    assert outcomes(database, "report")[:27] == ["on_time"] * 20 + ["not_run"] * 7
