from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from dbml import times
from dbml.database.session import as_utc
from dbml.errors import DbmlError
from dbml.monitoring import tick
from dbml.monitoring.tick import score
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.logs import DAY_MINUTES, at, event, load, nightly_runs, run, select

STEPS = {"extract": 10, "load": 20}
TONIGHT = 12 * DAY_MINUTES


@pytest.fixture
def nightly(database):
    load(database, nightly_runs(12, STEPS))
    return database


def predict(database, minutes):
    score(database, at(TONIGHT + minutes))
    (prediction,) = select(database, "select * from dbml_predictions")
    return prediction


def test_without_a_model_statistics_answer_and_say_so(nightly):
    load(nightly, [event("tonight", TONIGHT, "start", "extract")])

    prediction = predict(nightly, 4)

    assert (prediction.case_id, prediction.state, prediction.model_id) == ("tonight", "running", None)
    assert prediction.remaining_seconds == pytest.approx(26 * 60, rel=0.02)
    assert prediction.remaining_low_seconds < prediction.remaining_seconds < prediction.remaining_high_seconds
    assert prediction.percent_complete == pytest.approx(100 * 4 / 30, rel=0.02)
    assert prediction.delay_seconds == pytest.approx(0, abs=30)
    assert prediction.reason.startswith("extract has run 4 min, usually 10")
    assert "statistics" in prediction.reason


@pytest.mark.parametrize(("calendar", "minutes_left"), [("0 0 * * *", 26), ("manual", 1)])
def test_manual_runs_are_history_only_where_there_are_no_others(nightly, calendar, minutes_left):
    repairs = [
        row for n in range(30) for row in run(f"repair{n}", TONIGHT - 900 + 10 * n, {"extract": 4.5, "load": 0.5})
    ]
    load(nightly, [*repairs, event("tonight", TONIGHT, "start", "extract")])
    load_table(
        nightly, pd.DataFrame({"process": ["orders"], "calendar": [calendar]}), "plan", LoadOptions(kind="schedules")
    )

    assert predict(nightly, 4).remaining_seconds == pytest.approx(minutes_left * 60, rel=0.02)


def test_a_process_with_no_history_is_unknown_rather_than_zero(nightly):
    load(nightly, [event("first", TONIGHT, "start", "extract", process="brand new")])

    prediction = predict(nightly, 4)

    assert (prediction.remaining_seconds, prediction.eta_at) == (None, None)
    assert "no history" in prediction.reason


def test_a_run_that_outlasts_every_earlier_one_keeps_a_future_eta(nightly):
    load(nightly, run("tonight", TONIGHT, STEPS)[:3])

    predictions = [predict(nightly, minutes) for minutes in (31, 60, 600)]

    assert all(prediction.eta_at > prediction.scored_at for prediction in predictions)
    assert predictions[0].eta_at < predictions[1].eta_at < predictions[2].eta_at
    assert predictions[2].delay_seconds > 570 * 60


def test_a_step_far_past_every_earlier_one_may_take_as_long_again(nightly):
    load(nightly, run("tonight", TONIGHT, STEPS)[:3])
    age_minutes = 3 * STEPS["load"]

    predict(nightly, STEPS["extract"] + age_minutes)

    ((high_seconds,),) = select(nightly, "select remaining_high_seconds from dbml_predictions")
    assert high_seconds > 60 * age_minutes


def test_a_blocked_case_keeps_its_work_left_and_is_late_by_its_wait(nightly):
    load(nightly, [*run("tonight", TONIGHT, STEPS)[:3], event("tonight", TONIGHT + 15, "error", "load")])

    soon, later = predict(nightly, 16), predict(nightly, 200)

    assert (soon.state, later.state) == ("blocked", "blocked")
    assert soon.remaining_seconds == later.remaining_seconds == pytest.approx(20 * 60, rel=0.02)
    wait_seconds = (as_utc(later.eta_at) - as_utc(later.scored_at)).total_seconds() - later.remaining_seconds
    assert wait_seconds > 0
    assert later.delay_seconds == pytest.approx(190 * 60 + wait_seconds, rel=0.02)


def test_an_unretried_failure_blocks_the_case_once_the_other_branch_has_long_been_idle(nightly):
    rows = [(0, "start", "extract"), (0, "start", "load"), (2, "error", "load"), (10, "complete", "extract")]
    load(nightly, [event("tonight", TONIGHT + minutes, kind, activity) for minutes, kind, activity in rows])

    assert predict(nightly, 11).state == "running"
    assert predict(nightly, 120).state == "blocked"
    assert select(nightly, "select state from dbml_cases where case_id = 'tonight'") == [("blocked",)]


def test_a_long_silence_abandons_a_case_and_a_new_row_revives_it(nightly):
    state = "select state, excluded_reason from dbml_cases where case_id = 'tonight'"
    load(nightly, [event("tonight", TONIGHT, "start", "extract")])

    assert score(nightly, at(TONIGHT + 10 * DAY_MINUTES)).open_case_count == 0
    assert select(nightly, state) == [("abandoned", "hung")]

    load(nightly, [event("tonight", TONIGHT + 11 * DAY_MINUTES, "complete", "extract")])

    assert predict(nightly, 11 * DAY_MINUTES + 1).state == "running"
    assert select(nightly, state) == [("running", None)]


def test_a_process_that_takes_weeks_is_not_abandoned_after_one(database):
    load(database, [*run("old", 0, {"review": 10 * DAY_MINUTES}), event("new", TONIGHT, "start", "review")])

    assert predict(database, 7 * DAY_MINUTES).remaining_seconds == pytest.approx(3 * 86400, rel=0.02)


def test_a_finished_case_leaves_the_board_and_is_judged(nightly):
    load(nightly, run("tonight", TONIGHT, {"extract": 10, "load": 25}))
    for minutes in (5, 15, 40):
        score(nightly, at(TONIGHT + minutes))

    assert select(nightly, "select * from dbml_predictions") == []
    assert select(nightly, "select actual_remaining_seconds from dbml_prediction_history order by scored_at") == [
        (1800,),
        (1200,),
    ]
    (accuracy,) = select(nightly, "select * from dbml_accuracy")
    assert (accuracy.case_count, accuracy.prediction_count, accuracy.baseline_mae_seconds) == (1, 2, 300)
    assert accuracy.mae_seconds == pytest.approx(300, rel=0.1)


def test_a_tick_may_be_repeated_but_not_backdated(nightly):
    load(nightly, [event("tonight", TONIGHT, "start", "extract")])

    assert predict(nightly, 4) == predict(nightly, 4)
    assert select(nightly, "select count(*) from dbml_prediction_history") == [(1,)]
    with pytest.raises(DbmlError, match="the last tick was later"):
        score(nightly, at(TONIGHT + 3))


def test_a_tick_dated_in_the_future_does_not_stop_the_real_ones(database):
    now = datetime.now(UTC)
    minutes = (now - at(0)) / timedelta(minutes=1)
    load(database, [*run("old", minutes - 60, STEPS), event("new", minutes - 1, "start", "extract")])
    score(database, now + timedelta(days=30))

    assert score(database).open_case_count == 1
    assert select(database, "select is_stale from dbml_predictions") == [(0,)]


def test_a_clock_that_is_far_behind_loses_no_history(nightly, monkeypatch):
    load(nightly, [event("tonight", TONIGHT, "start", "extract")])
    for minutes in (4, 200, 201):
        predict(nightly, minutes)
    kept = ["select * from dbml_prediction_history", "select case_id, kind, flagged_at from dbml_anomalies"]
    before = [select(nightly, query) for query in kept]
    monkeypatch.setattr(times, "now_ms", lambda: 10**6)

    score(nightly)

    assert all(before)
    assert [select(nightly, query) for query in kept] == before


def test_a_mistyped_year_is_refused(nightly):
    with pytest.raises(DbmlError, match="Check the year"):
        score(nightly, datetime(2204, 3, 4, tzinfo=UTC))


def test_an_old_tick_shows_as_stale(nightly):
    load(nightly, [event("tonight", TONIGHT, "start", "extract")])

    assert predict(nightly, 4).is_stale == 1


def test_rows_from_the_future_show_in_health_and_are_not_scored(database):
    load(database, [event("early", 10**8, "start", "extract")])

    assert score(database).open_case_count == 0
    assert select(database, "select rows_behind from dbml_health where job = 'future_rows'") == [(1,)]


def test_a_failing_stage_is_recorded_and_stops_nothing(nightly, monkeypatch):
    def broken(database, now_ms):
        raise DbmlError("out of order")

    monkeypatch.setitem(tick.STAGES_BEFORE, "broken", broken)
    load(nightly, [event("tonight", TONIGHT, "start", "extract")])

    assert predict(nightly, 4).remaining_seconds > 0
    assert select(nightly, "select job, last_error from dbml_health where is_failing = 1") == [
        ("broken", "out of order")
    ]


def test_a_tick_that_fails_in_python_shows_in_health_and_raises_an_alert(database, monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(tick, "score_open_cases", run_out_of_memory)
    with pytest.raises(MemoryError):
        score(database)

    assert select(database, "select job from dbml_health where is_failing = 1") == [("score",)]
    assert select(database, "select kind, detail from dbml_alerts") == [("job_failed", "MemoryError: no room")]
