"""What is usual, through real ticks. Each process of one shared log tells one story."""

import random
import statistics

import pandas as pd
import pytest

from dbml.models.backtest import backtest
from dbml.monitoring.anomalies.overrides import override_cases, override_regime
from dbml.monitoring.tick import score
from tests.support.logs import DAY_MINUTES, at, load, run, select, select_frame

DAYS = 56
TODAY = DAYS * DAY_MINUTES  # a Monday
NOW = TODAY + 100


def nightly(process, minutes_on, days=DAYS):
    rng = random.Random(process)
    return [
        row
        for day in range(days)
        for steps in [{"extract": 4, "load": minutes_on(day) * rng.uniform(0.97, 1.03)}]
        for row in run(day, day * DAY_MINUTES, steps, process)
    ]


def usual_minutes(database, process, weekday=None):
    day = "is null" if weekday is None else f"= {weekday}"
    query = f"select usual_seconds from dbml_process_profiles where process = '{process}' and weekday {day}"
    return select(database, query)[0][0] / 60


@pytest.fixture(scope="module")
def stories(new_database):
    with new_database() as database:
        stuck = run("today", TODAY, {"extract": 4, "load": 200}, "steady")
        heavy = run("today", TODAY, {"extract": 4, "load": 200}, "heavy_monday")
        load(
            database,
            [
                *nightly("steady", lambda day: 160 if day in {50, 54} else 16),
                *nightly("heavy_monday", lambda day: 46 if day % 7 == 0 else 16),
                *nightly("changed", lambda day: 56 if day >= DAYS - 8 else 16),
                *nightly("creeping", lambda day: 16 * 1.01**day),
                *stuck,
                *heavy,
            ],
        )
        score(database, at(NOW))
        assert select(database, "select job, last_error from dbml_health where last_error is not null") == []
        yield database


@pytest.mark.parametrize(
    ("process", "minutes"), [("steady", 20), ("heavy_monday", 20), ("changed", 60), ("creeping", 4 + 16 * 1.01**52)]
)
def test_the_usual_time_ignores_odd_runs_and_follows_a_change(stories, process, minutes):
    assert usual_minutes(stories, process) == pytest.approx(minutes, rel=0.05)


def test_a_weekday_moves_only_the_steps_that_show_it(stories):
    query = "select activity, usual_seconds / 60 from dbml_step_profiles where process = 'heavy_monday' and weekday = "
    assert dict(select(stories, query + "1")) == pytest.approx({"extract": 4, "load": 46}, rel=0.05)
    assert dict(select(stories, query + "2")) == pytest.approx({"extract": 4, "load": 16}, rel=0.05)
    assert usual_minutes(stories, "heavy_monday", 1) == pytest.approx(50, rel=0.03)


def test_ranges_and_limits_lie_in_order(stories):
    runs, steps = (select_frame(stories, f"select * from dbml_{view}_profiles") for view in ("process", "step"))
    assert (len(runs), len(steps)) == (4 * 8, 4 * 8 * 2)
    assert runs.eval("fast_seconds < usual_seconds < slow_seconds").all()
    assert pd.concat([runs, steps]).eval("usual_low_seconds <= usual_seconds <= usual_high_seconds").all()


@pytest.mark.parametrize("process", ["steady", "heavy_monday"])
def test_every_view_gives_a_run_the_same_usual_time(stories, process):
    of_run = f"where process = '{process}' and case_id = 'today'"
    minutes = usual_minutes(stories, process, 1)
    prediction = select_frame(stories, f"select * from dbml_predictions {of_run}").iloc[0]
    eta_minutes = (pd.to_datetime(prediction["eta_at"], utc=True) - at(TODAY)).total_seconds() / 60
    ((board_delay,),) = select(stories, f"select delay_seconds from dbml_board {of_run}")
    flags = dict(select(stories, f"select kind, reason from dbml_anomalies {of_run}"))

    assert prediction["usual_seconds"] / 60 == minutes
    assert prediction["delay_seconds"] == board_delay == pytest.approx(60 * (eta_minutes - minutes), abs=0.01)
    assert flags["slow"] == f"has run 100 min, usually {minutes:.0f} min"

    ((step_seconds,),) = select(stories, f"select usual_seconds from dbml_step_progress {of_run} and activity = 'load'")
    of_step = f"where process = '{process}' and activity = 'load' and weekday = 1"
    assert select(stories, f"select usual_seconds from dbml_step_profiles {of_step}") == [(step_seconds,)]
    assert flags["step_overrun"] == f"load has run 96 min, usually {step_seconds / 60:.0f} min"
    assert prediction["reason"].startswith(flags["step_overrun"])


def test_the_process_list_and_the_regimes_give_that_of_a_typical_day(stories):
    typical = dict(select(stories, "select process, usual_seconds from dbml_process_profiles where weekday is null"))
    assert dict(select(stories, "select process, usual_seconds from dbml_process_summary")) == typical
    score(stories, at(NOW))
    assert select(stories, "select process, usual_seconds from dbml_regimes") == [("changed", typical["changed"])]


def test_runs_from_before_a_change_are_not_called_fast(stories):
    assert select(stories, "select case_id from dbml_anomalies where process = 'changed' and kind = 'fast'") == []


@pytest.mark.parametrize("day", [150, 400], ids=["while cases still arrive", "when only stragglers end"])
def test_a_caseload_is_judged_neither_by_its_quickest_cases_nor_by_its_last(database, day):
    rng = random.Random(2)
    days = [min(rng.lognormvariate(0, 1.2) * 5, 200) for _ in range(600)]
    load(database, [row for n, length in enumerate(days) for row in run(n, n * 360, {"work": length * DAY_MINUTES})])
    score(database, at(day * DAY_MINUTES))
    assert usual_minutes(database, "orders") / DAY_MINUTES == pytest.approx(statistics.median(days), rel=0.2)


def test_a_replay_finds_the_usual_times_that_ticks_found(database, tmp_path):
    rng = random.Random(0)
    starts = range(0, 3 * DAY_MINUTES, 20)
    load(database, [row for start in starts for row in run(start, start, {"work": rng.uniform(8, 12) + start / 900})])
    moments = [at(2 * DAY_MINUTES + minutes) for minutes in range(5, 200, 20)]
    live = []
    for moment in moments:
        score(database, moment)
        live += select(database, "select usual_seconds, reason from dbml_predictions")

    backtest(database, moments[0], moments[-1], every=pd.Timedelta(minutes=5), out=tmp_path / "out.csv")

    replayed = pd.read_csv(tmp_path / "out.csv")
    replayed = replayed[pd.to_datetime(replayed["scored_at"], utc=True).isin(moments)]
    assert list(zip(replayed["usual_seconds"], replayed["reason"], strict=True)) == live
    assert len(set(live)) > 1


def test_a_busy_process_that_changes_between_two_fits_is_flagged_five_times_and_then_only_if_it_worsens(database):
    def minutes(start):
        return 2 if start < 2 * DAY_MINUTES + 60 else 6 if start < 2 * DAY_MINUTES + 240 else 18

    starts = range(0, 2 * DAY_MINUTES + 241, 20)
    load(database, [row for start in starts for row in run(start, start, {"work": minutes(start)})])
    for start in starts[-12:]:
        score(database, at(start + 19))

    flagged = select(database, "select case_id from dbml_anomalies where kind = 'slow' order by occurred_at")
    assert [int(case_id) - 2 * DAY_MINUTES for (case_id,) in flagged] == [60, 80, 100, 120, 140, 240]


def test_late_history_and_overrides_reach_the_profile_at_the_next_tick(database):
    def usual_at_next_tick():
        score(database, at(NOW))
        return round(usual_minutes(database, "orders"))

    load(database, run("last", TODAY, {"work": 30}))
    assert usual_at_next_tick() == 30
    load(database, [row for day in range(3) for row in run(day, day * DAY_MINUTES, {"work": 10})])
    assert usual_at_next_tick() == 10
    override_cases(database, "orders", ["0", "1", "2"], "exclude")
    assert usual_at_next_tick() == 30
    override_cases(database, "orders", ["0", "1", "2"], "auto")
    assert usual_at_next_tick() == 10
    override_regime(database, "orders", at(TODAY))
    assert usual_at_next_tick() == 30
