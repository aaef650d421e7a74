import os
from datetime import timedelta

import pandas as pd
import pytest

from dbml.errors import DbmlError
from dbml.forecast.what_if import what_if
from dbml.monitoring.process_view import read_process
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.nights import (
    at,
    case,
    is_near,
    load_dependencies,
    load_log,
    load_schedules,
    load_three_chains,
    nightly,
    select,
    tick,
)


def states(forecast):
    return [forecast[name].state for name in ("extract", "transform", "report")]


def test_a_night_from_waiting_to_blocked_to_restarted(database):
    restart = case("extract", at(11, "03:00"), 30, case_id="night")
    load_three_chains(database, case("extract", at(11, "01:20"), 10, "error", case_id="night"), restart)

    forecast = tick(database, at(11, "00:30"))
    report = forecast["report"]
    assert states(forecast) == ["waiting"] * 3
    assert is_near(report.expected_start_at, at(11, "02:02"))
    assert is_near(report.eta_at, at(11, "02:32"))
    assert report.eta_low_at < report.eta_at < report.eta_high_at
    assert report.miss_probability < 0.05
    assert report.slack_seconds == (report.deadline_at - report.eta_at).total_seconds()

    forecast = tick(database, at(11, "01:15"))
    assert states(forecast) == ["overdue", "waiting", "waiting"]
    assert forecast["report"].waiting_on == "extract"
    assert forecast["extract"].expected_start_at > at(11, "01:15")

    forecast = tick(database, at(11, "01:40"))
    assert states(forecast) == ["blocked", "blocked_upstream", "blocked_upstream"]
    assert forecast["report"].waiting_on == "extract night"
    (prediction,) = select(database, "select * from dbml_predictions").itertuples()
    assert forecast["extract"].eta_at == prediction.eta_at
    # Restarted now it would be in time, but restarts take a while.
    assert at(11, "01:40") + timedelta(minutes=62, seconds=prediction.remaining_seconds) < at(11, "03:30")
    assert 0.5 < forecast["report"].miss_probability < 1
    path = read_process(database, "report").critical_path
    assert [run.process for run in path] == ["extract", "transform", "report"]

    forecast = tick(database, at(11, "03:33"))
    assert (forecast["transform"].state, forecast["report"].miss_probability) == ("waiting", 1)
    assert forecast["extract"].scheduled_at == at(12, "01:00")


def test_a_failed_run_holds_up_its_dependants_until_it_is_superseded(database):
    load_three_chains(database, case("extract", at(11, "01:00"), 10, "case_failed"), case("extract", at(12, "01:00")))
    assert states(tick(database, at(11, "12:00"))) == ["failed", "blocked_upstream", "blocked_upstream"]
    forecast = tick(database, at(12, "01:02"))
    assert states(forecast) == ["running", "waiting", "waiting"]
    assert forecast["report"].scheduled_at == at(12, "01:10")


def test_no_history_is_unknown_and_not_zero(database):
    load_log(database, nightly("report", "02:00", 30))
    load_schedules(database, ("new", "0 1 * * *", "03:00"), ("report", "0 2 * * *", "04:00"))
    load_dependencies(database, ("report", "new"))
    forecast = tick(database, at(11, "00:59"))
    for run in forecast.values():
        assert pd.isna([run.eta_at, run.eta_high_at, run.slack_seconds]).all()
    assert pd.isna(forecast["report"].miss_probability)
    assert "no history" in forecast["new"].reason


def test_different_frequencies_and_a_parent_that_is_due_later(database):
    hourly = [row for hour in range(27) for row in case("feed", at(10) + timedelta(hours=hour), 10)]
    failed = case("feed", at(11, "03:00"), 5, "case_failed")
    load_log(database, hourly, failed, nightly("mart", "03:15", 20), nightly("early", "03:36", 5))
    load_schedules(database, ("feed", "0 * * * *"), ("mart", "15 3 * * *"), ("early", "0 0 * * *", "07:00"))
    load_dependencies(database, ("mart", "feed"), ("early", "mart"))
    assert is_near(tick(database, at(11, "01:30"))["early"].eta_at, at(11, "03:41"))
    assert tick(database, at(11, "03:30"))["early"].waiting_on == "feed 0311-0300"
    load_log(database, case("feed", at(11, "04:00")))
    mart = tick(database, at(11, "04:05"))["mart"]
    assert (mart.state, mart.waiting_on) == ("waiting", "feed 0311-0400")


def test_a_process_waits_for_its_own_last_run(database):
    hourly = [row for hour in range(24) for row in case("feed", at(10) + timedelta(hours=hour), 10)]
    load_log(database, hourly, case("feed", at(11), 5, "error"))
    load_schedules(database, ("feed", "0 * * * *", "+30m"))
    load_dependencies(database, ("feed", "feed"))
    tick(database, at(11, "02:30"))
    runs = select(database, "select * from dbml_forecast order by scheduled_at").head(4)
    assert runs["scheduled_at"].tolist() == [at(11, f"0{hour}:00") for hour in range(4)]
    assert runs["state"].tolist() == ["blocked"] + ["blocked_upstream"] * 3
    assert runs["eta_at"].is_monotonic_increasing


@pytest.mark.parametrize("name", ["orders_%Y%m%d*.csv", "orders_20240311.csv"])
def test_a_run_waits_for_its_file(database, tmp_path, name):
    def arrive(file, moment):
        (tmp_path / file).touch()
        os.utime(tmp_path / file, (moment.timestamp(), moment.timestamp()))

    load_three_chains(database)
    load_schedules(database, ("extract", "0 1 * * *", "", "", str(tmp_path / name)))
    arrive("orders_20240310.csv" if "%" in name else name, at(10, "00:50"))
    forecast = tick(database, at(11, "01:20"))
    assert forecast["extract"].state == "waiting_for_file"
    assert forecast["report"].waiting_on.startswith(str(tmp_path / "orders_20240311"))

    arrive("orders_20240311.csv", at(11, "01:29"))
    assert tick(database, at(11, "01:30"))["extract"].state == "waiting"
    (tmp_path / "orders_20240311.csv").unlink()
    assert tick(database, at(11, "01:45"))["extract"].state == "overdue"


def test_what_if_moves_only_what_waits_and_writes_nothing(database):
    load_three_chains(database, case("extract", at(11, "01:00")), nightly("other", "05:00", 5), report_deadline="02:50")
    tick(database, at(11, "01:10"))
    before = select(database, "select * from dbml_run_forecasts order by run_number")
    effects = what_if(database, {"extract": timedelta(minutes=30)}).effects
    assert [effect.process for effect in effects] == ["extract", "transform", "report"]
    assert all(is_near(effect.new_eta_at, effect.eta_at + timedelta(minutes=30), 0.1) for effect in effects)
    assert effects[-1].miss_probability < 0.1 < 0.9 < effects[-1].new_miss_probability
    assert select(database, "select * from dbml_run_forecasts order by run_number").equals(before)
    with pytest.raises(DbmlError, match="Did you mean extract"):
        what_if(database, {"extrakt": timedelta(minutes=30)})


def test_the_forecast_sees_nothing_later_and_outcomes_match_the_truth(new_database):
    estate = Simulation(seed=3, chain_count=12, days=12, most_steps=5)
    now, forecasts = estate.end - timedelta(days=2, hours=21), []
    for until in (now, estate.end):
        with new_database() as database:
            load_table(database, estate.events(until=until), "log")
            load_table(database, estate.schedules(), "schedules", LoadOptions(kind="schedules"))
            load_table(database, estate.dependencies(), "dependencies", LoadOptions(kind="dependencies"))
            runs = select(database, "select * from dbml_runs")
            tick(database, now)
            forecasts.append(select(database, "select * from dbml_forecast order by process, scheduled_at"))
    pd.testing.assert_frame_equal(*(forecast.drop(columns="case_key") for forecast in forecasts))

    truth = estate.truth().query("state == 'finished' and ended_at < @estate.end")
    runs = truth.merge(runs, on=["process", "scheduled_at", "case_id", "deadline_at", "ended_at"])
    assert len(runs) == len(truth)
    assert ((runs["outcome"] == "late") == (runs["ended_at"] > runs["deadline_at"])).all()


def test_every_run_of_a_frequent_process_is_forecast(database):
    load_log(database, *(case("poll", at(10) + timedelta(minutes=10 * number), 2) for number in range(20)))
    load_schedules(database, ("poll", "*/10 * * * *", "+5m"))
    tick(database, at(10, "03:15"))
    runs = select(database, "select * from dbml_forecast")
    assert len(runs) == 144
    assert all(is_near(run.eta_at, run.scheduled_at + timedelta(minutes=2), 0.1) for run in runs.itertuples())
