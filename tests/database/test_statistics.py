import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dbml.history.refresh import refresh
from dbml.settings import Settings
from tests.support.logs import DAY_MINUTES, event, load, nightly_runs, run, select, select_frame

WEEK_MINUTES = 7 * DAY_MINUTES


def test_weekday_statistics_match_scipy(database):
    minutes = [30, 34, 29, 41, 33, 36]
    load(
        database, [row for week, length in enumerate(minutes) for row in run(week, week * WEEK_MINUTES, {"a": length})]
    )
    seconds = np.array(minutes) * 60
    mean, deviation, count = seconds.mean(), seconds.std(ddof=1), len(seconds)

    (row,) = select(database, "select * from dbml_weekday_stats")

    assert (row.weekday, row.case_count) == (1, 6)
    assert (row.mean_seconds, row.stddev_seconds) == pytest.approx((mean, deviation))
    assert (row.mean_low_seconds, row.mean_high_seconds) == pytest.approx(
        stats.t.interval(0.9, count - 1, mean, deviation / np.sqrt(count))
    )
    assert (row.usual_low_seconds, row.usual_high_seconds) == pytest.approx(
        stats.t.interval(0.9, count - 1, mean, deviation * np.sqrt(1 + 1 / count))
    )


def test_one_case_has_a_mean_but_no_spread(database):
    load(database, run("a", 0, {"extract": 10}))

    assert select(database, "select mean_seconds, stddev_seconds, usual_low_seconds from dbml_weekday_stats") == [
        (600, None, None)
    ]


def test_excluded_cases_stay_visible_and_out_of_the_statistics(database):
    load(
        database,
        nightly_runs(7, {"extract": 10})
        + run("failed", 5, {"extract": 2}, closing="case_failed")
        + run("empty", 6, {"extract": 0})
        + run("stuck", 7, {"extract": 3 * DAY_MINUTES}),
    )

    assert dict(
        select(database, "select case_id, excluded_reason from dbml_cases where excluded_reason is not null")
    ) == {
        "failed": "failed",
        "empty": "zero_length",
        "stuck": "hung",
    }
    assert select(database, "select distinct case_count, mean_seconds from dbml_weekday_stats") == [(1, 600)]


def test_a_process_that_takes_weeks_keeps_all_its_cases(database):
    days = [0.1, 0.5, 2, 5, 9, 14, 21, 30, 45, 120]
    load(database, [row for number, length in enumerate(days) for row in run(number, 0, {"a": length * DAY_MINUTES})])

    assert select(database, "select sum(case_count) from dbml_weekday_stats") == [(len(days),)]


def test_a_reopened_case_leaves_the_statistics(database):
    load(database, run("a", 0, {"extract": 10}))
    load(database, [event("a", 60, "start", "extract")])

    assert select(database, "select * from dbml_weekday_stats") == []


def test_weekday_and_local_times_follow_the_stored_zone(database):
    # 23:30 UTC on a Monday in winter, and 22:30 UTC on a Monday in summer: both are Tuesday in Rome.
    load(database, run("winter", 23.5 * 60, {"a": 1}) + run("summer", 10 * WEEK_MINUTES + 22.5 * 60, {"a": 1}))
    assert select(database, "select weekday, case_count from dbml_weekday_stats") == [(1, 2)]

    database.settings = Settings(timezone="Europe/Rome")
    refresh(database)

    assert select(database, "select weekday, case_count from dbml_weekday_stats") == [(2, 2)]
    rows = select(database, "select started_local, business_date from dbml_cases order by started_at")
    assert [(str(local)[:16], str(day)[:10]) for local, day in rows] == [
        ("2024-03-05 00:30", "2024-03-05"),
        ("2024-05-14 00:30", "2024-05-14"),
    ]


@pytest.mark.parametrize(("seed", "usual_minutes"), [(0, 40), (1, 900)])
def test_statistics_kept_by_day_equal_those_of_the_cases_after_every_load(database, seed, usual_minutes):
    rng = np.random.default_rng(seed)
    database.settings = Settings(timezone="Pacific/Kiritimati")
    lengths = (usual_minutes * rng.lognormal(0, 1.5, 60)).round()
    runs = [run(number, int(rng.integers(20 * DAY_MINUTES)), {"a": length}) for number, length in enumerate(lengths)]
    reopened = [event(number, 200 * DAY_MINUTES, "start", "b") for number in range(5)]

    for batch in (runs[:6], runs[6:40], runs[40:], [reopened]):
        load(database, [row for case in batch for row in case])
        cases = select_frame(database, "select * from dbml_cases where state = 'finished'")
        timed = cases["net_seconds"][cases["net_seconds"] > 0].sort_values(ascending=False)
        hung_after = max(60 * DAY_MINUTES, 10 * timed.iloc[max(1, len(timed) // 10)])
        normal = cases[cases["net_seconds"].between(1, hung_after)]
        weekdays = pd.to_datetime(normal["started_local"]).dt.day_of_week + 1
        expected = normal["net_seconds"].groupby(weekdays).agg(["count", "mean", "std"]).reset_index()

        found = "select weekday, case_count, mean_seconds, stddev_seconds from dbml_weekday_stats order by weekday"
        np.testing.assert_allclose(select_frame(database, found).to_numpy(float), expected.to_numpy(float))
