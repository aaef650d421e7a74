from datetime import timedelta

from dbml.history.refresh import refresh
from dbml.monitoring.tick import score
from dbml.operations.retention import apply_retention
from dbml.settings import Settings
from tests.support.logs import DAY_MINUTES, at, load, nightly_runs, run, select

HISTORY = "select actual_remaining_seconds / 60 from dbml_prediction_history order by scored_at"
EVENT_COUNT = "select count(*) from dbml_events"


def test_old_predictions_thin_to_one_an_hour_and_nothing_else_goes(database):
    start = 3 * DAY_MINUTES
    load(database, nightly_runs(3, {"a": 130}) + run("watched", start, {"a": 130}))
    for minutes in (10, 30, 70, 90, 125, 140):
        score(database, at(start + minutes))
    events, accuracy = select(database, EVENT_COUNT), select(database, "select * from dbml_accuracy")

    apply_retention(database, at(start + 29 * DAY_MINUTES))
    assert len(select(database, HISTORY)) == 5

    apply_retention(database, at(start + 3650 * DAY_MINUTES))
    assert select(database, HISTORY) == [(120,), (60,), (5,)]
    assert (select(database, EVENT_COUNT), select(database, "select * from dbml_accuracy")) == (events, accuracy)


def test_keep_events_deletes_old_raw_rows_but_keeps_cases_and_open_work(database):
    load(database, nightly_runs(10, {"a": 10}) + run("still open", 0, {"a": 10}, closing=None))
    cases = select(database, "select * from dbml_cases order by case_key")
    database.settings = Settings(keep_events=timedelta(days=3))

    apply_retention(database, at(10 * DAY_MINUTES))
    refresh(database, full=True)

    assert select(database, EVENT_COUNT) == [(3 * 3 + 2,)]
    assert select(database, "select * from dbml_cases order by case_key") == cases
    load(database, run("tonight", 10 * DAY_MINUTES, {"a": 10})[:1])
    score(database, at(10 * DAY_MINUTES + 4))
    assert select(database, "select remaining_seconds from dbml_predictions where case_id = 'tonight'") == [(360,)]
