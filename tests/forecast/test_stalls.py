"""A run that stalls after a failed step shows as stopped, and makes no progress."""

import pytest

from tests.support.nights import at, load_log, select, tick
from tests.support.steps import DIAMOND, graph_runs, rows_of

FAILED_BRANCH = [
    ("01:00", "extract", "start"),
    ("01:10", "extract", "complete"),
    ("01:10", "orders", "start"),
    ("01:10", "stock", "start"),
    ("01:12", "orders", "error"),
    ("01:25", "stock", "complete"),
]


def predictions(database, *clocks):
    rows = []
    for clock in clocks:
        tick(database, at(11, clock))
        rows += select(database, "select * from dbml_predictions").itertuples()
    return rows


def test_it_is_blocked_once_the_other_branches_have_ended(database):
    load_log(database, graph_runs(DIAMOND, range(1, 11), noise=0.02), rows_of(11, *FAILED_BRANCH))
    beside, *stalled = predictions(database, "01:20", "01:27", "01:34", "04:00")
    assert beside.state == "running"
    for row in stalled:
        assert (row.state, row.reason.split(";")[0]) == ("blocked", "orders failed")
        assert row.remaining_seconds == pytest.approx(32 * 60, rel=0.05)
        assert row.percent_complete == pytest.approx(100 * 25 / 57, abs=1)


def test_a_run_that_has_gone_past_the_failure_is_not_stopped(database):
    went_on = [("01:25", "merge", "start"), ("01:35", "merge", "complete")]
    load_log(database, graph_runs(DIAMOND, range(1, 11)), rows_of(11, *FAILED_BRANCH, *went_on))
    assert [row.state for row in predictions(database, "01:38", "01:50")] == ["running", "blocked"]


def test_a_process_that_carries_on_past_failures_gets_longer(database):
    history = [
        (*row[:4], "error") if row[2:5:2] == ("orders", "complete") else row
        for row in graph_runs(DIAMOND, range(1, 11))
    ]
    load_log(database, history, rows_of(11, *FAILED_BRANCH))
    paused, *stalled = predictions(database, "01:28", "01:40", "02:40")
    assert [row.state for row in (paused, *stalled)] == ["running", "blocked", "blocked"]
    assert stalled[1].percent_complete == pytest.approx(stalled[0].percent_complete, abs=1)


def test_the_forecast_tells_of_a_failure_while_another_branch_runs(database):
    load_log(database, graph_runs(DIAMOND, range(1, 11)), rows_of(11, *FAILED_BRANCH))
    assert "failed" not in tick(database, at(11, "01:11"))["load"].reason
    assert tick(database, at(11, "01:20"))["load"].reason.startswith("a step has failed")
