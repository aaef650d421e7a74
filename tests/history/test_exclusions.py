import json
import random

import pytest
from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.errors import DbmlError
from dbml.history.cleaning import clean
from dbml.history.refresh import refresh
from dbml.monitoring.anomalies.overrides import override_cases, override_regime
from dbml.monitoring.tick import score
from tests.support.logs import DAY_MINUTES, at, load, run, select


def nightly(minutes, process="orders", first_day=0):
    rng = random.Random(0)
    return [
        row
        for day, usual in enumerate(minutes, first_day)
        for row in run(day, day * DAY_MINUTES, {"work": usual * rng.uniform(0.95, 1.05)}, process)
    ]


def excluded(database, process="orders"):
    rows = select(
        database, "select process, case_id, excluded_reason from dbml_cases where excluded_reason is not null"
    )
    return {int(case_id): reason for name, case_id, reason in rows if name == process}


def counted(database):
    """How many cases the statistics count, and their mean in minutes."""
    query = "select sum(case_count), sum(case_count * mean_seconds) from dbml_weekday_stats where process = 'orders'"
    ((count, seconds),) = select(database, query)
    return count, round(seconds / count / 60)


def test_cleaning_marks_outliers_and_loading_alone_does_not(database):
    load(database, nightly([10] * 20 + [100] + [10] * 29))
    assert excluded(database) == {}
    clean(database)
    refresh(database, full=True)
    assert excluded(database) == {20: "outlier"}
    assert counted(database) == (49, 10)


def test_ticks_alone_notice_a_lasting_change_and_undo_one_that_passes(database):
    load(database, nightly([10] * 35 + [30] * 9 + [10] * 5))
    score(database, at(39 * DAY_MINUTES - 1))
    assert excluded(database) == {}
    score(database, at(42 * DAY_MINUTES - 1))
    assert excluded(database) == dict.fromkeys(range(35), "old_regime")
    assert select(database, "select round(factor), set_by from dbml_regimes") == [(3, "detector")]
    score(database, at(49 * DAY_MINUTES))
    assert excluded(database) == {}


@pytest.mark.parametrize("days_apart", [1, 7])
def test_ticks_keep_an_old_change_and_still_find_a_new_one(database, days_apart):
    minutes = [10] * 30 + [30] * 220 + [90] * 10
    load(database, [row for n, m in enumerate(minutes) for row in run(n, n * days_apart * DAY_MINUTES, {"work": m})])
    for run_count, first_run in ((45, 30), (50, 30), (190, 30), (240, 30), (260, 250)):
        score(database, at(run_count * days_apart * DAY_MINUTES - 1))
        assert excluded(database) == dict.fromkeys(range(first_run), "old_regime")


def test_a_new_regime_is_neither_hung_nor_made_of_outliers(database):
    load(database, nightly([60] * 100 + [1600] * 3))
    clean(database)
    assert excluded(database) == dict.fromkeys(range(100, 103), "hung")
    load(database, nightly([1600] * 6, first_day=103))
    clean(database)
    assert excluded(database) == dict.fromkeys(range(100), "old_regime")


def test_an_hourly_change_is_placed_at_its_hour(database):
    load(
        database,
        [row for hour in range(0, 22 * 24, 4) for row in run(hour, hour * 60, {"work": 5 if hour < 304 else 15})],
    )
    clean(database)
    assert excluded(database) == dict.fromkeys(range(0, 304, 4), "old_regime")


def test_cases_that_take_weeks_are_all_kept_though_only_the_quick_recent_ones_have_finished(database):
    rng = random.Random(1)
    cases = [run(n, n * 480, {"work": rng.lognormvariate(0, 0.7) * 21 * DAY_MINUTES}) for n in range(450)]
    load(database, [row for case in cases for row in case if row[3] <= at(150 * DAY_MINUTES).isoformat()])
    clean(database)
    assert excluded(database) == {}


def test_a_verdict_on_a_case_outlasts_cleaning(database):
    load(
        database,
        nightly([10] * 20 + [100, 3000] + [10] * 28) + run(50, 50 * DAY_MINUTES, {"work": 1}, closing="case_failed"),
    )
    clean(database)
    automatic = {20: "outlier", 21: "hung", 50: "failed"}
    assert excluded(database) == automatic
    override_cases(database, "orders", ["20", "21"], "keep")
    override_cases(database, "orders", ["3"], "exclude")
    assert counted(database)[0] == 49
    clean(database)
    assert excluded(database) == {3: "by_user", 50: "failed"}

    for process, case_id, message in [
        ("order", "4", "no process"),
        ("orders", "x", "no case 'x'"),
        ("orders", "50", "failed"),
    ]:
        with pytest.raises(DbmlError, match=message):
            override_cases(database, process, ["3", case_id], "keep")
    assert excluded(database)[3] == "by_user"

    override_cases(database, "orders", ["3", "20", "21"], "auto")
    clean(database)
    assert excluded(database) == automatic


def test_a_regime_can_be_moved_dismissed_and_handed_back(database):
    load(database, nightly([10] * 30 + [30] * 30))
    assert override_regime(database, "orders", at(40 * DAY_MINUTES)).set_by == "user"
    clean(database)
    assert counted(database) == (20, 30)

    assert override_regime(database, "orders", "none") is None
    clean(database)
    assert counted(database) == (60, 20)
    assert override_regime(database, "orders", "auto").started_at == at(30 * DAY_MINUTES)

    override_regime(database, "orders", "none")
    load(database, nightly([90] * 10, first_day=60))
    clean(database)
    assert counted(database)[0] == 10
    with pytest.raises(DbmlError, match="in the future"):
        override_regime(database, "orders", at(10**8))


def test_the_commands(database, database_url):
    def dbml(*arguments):
        return CliRunner().invoke(app, [*arguments, "--db", database_url], catch_exceptions=False).stdout

    load(database, nightly([10] * 30 + [30] * 10))
    assert json.loads(dbml("clean", "--json"))["cases"] == [
        {"process": "orders", "excluded_reason": "old_regime", "case_count": 30}
    ]
    assert "whole history" in dbml("regime", "orders", "none")
    assert "start at 2024-03-06 00:00 UTC" in dbml("regime", "orders", "2024-03-06")
    dbml("override", "keep", "orders", "0")
    assert excluded(database) == {1: "old_regime"}
