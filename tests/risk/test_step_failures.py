"""Failure risk from the event log alone."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from dbml import times
from dbml.alerts.risks import announce_risks
from dbml.errors import DbmlError
from dbml.risk import failures
from dbml.risk.backtest import backtest
from dbml.risk.failure_kinds import find_attribute
from dbml.risk.failures import Failures
from dbml.risk.scoring import score
from dbml.risk.training import train_all
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.logs import DAY_MINUTES, at, event, execute, load, run, select, select_frame

DAYS = 140
QUOTED = 'no "disk" <b>'
END_MS = times.to_ms(at(DAYS * DAY_MINUTES))


def nights(days=DAYS):
    """`weekly` fails each Monday, `flaky` in streaks and in the last days, and `retired` stops running."""
    rng, is_down, rows = np.random.default_rng(0), False, []
    for day in range(days):
        is_down = (is_down != (rng.random() < 0.12)) or day > DAYS - 6
        errors = {"weekly": QUOTED * (day % 7 == 0), "flaky": "timeout" * is_down, "steady": None}
        for number, (step, error) in enumerate((errors | ({"retired": None} if day < 100 else {})).items()):
            start, end = (at(day * DAY_MINUTES + number + minutes).isoformat() for minutes in (0, 1))
            rows.append(
                ["etl", f"d{day}", step, start, end, "error" if error else "success", error or "ok", f"h{day % 3}"]
            )
    return pd.DataFrame(
        rows, columns=["process", "case_id", "activity", "started_at", "ended_at", "status", "why", "host"]
    )


@pytest.fixture(scope="module")
def trained(new_database, quick_search, tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "risk.html"
    with new_database() as database:
        load_table(database, nights(), "nights", LoadOptions(closed=True))
        (training,) = train_all(database, precision=0.6, report=report)
        yield database, training, report


def features_of(database, until_ms, pick=lambda rows: rows):
    source = Failures("why", ["timeout", QUOTED])
    with database.reading() as session:
        rows, names = pick(source.labelled(session, until_ms)), source.feature_names(session, until_ms)
        return rows.reset_index(drop=True), pd.DataFrame(source.features(session, rows, names), columns=names)


def test_the_log_alone_says_which_step_fails_next_and_how(trained, monkeypatch):
    database, training, report = trained
    monkeypatch.setattr(times, "now_ms", lambda: END_MS - 3_600_000)
    (first,), (second,) = score(database), score(database)
    rows = select_frame(database, "select * from dbml_failure_risk where kind_rank = 1").fillna({"activity": "run"})
    rows = rows.set_index("activity")

    assert (training.task, training.is_promoted) == ("step_failure", True)
    assert rows.query("is_flagged == 1")["kind"].to_dict() == {"weekly": QUOTED, "flaky": "timeout"}
    assert rows.loc[["steady", "run"], "probability"].max() < 0.1
    assert list(rows.index[rows["is_silent"] == 1]) == ["retired"]
    assert (first.alert_count, second.alert_count, second.subject_count) == (0, 0, 5)
    assert "<b>" not in report.read_text()


def test_only_a_step_that_went_well_and_has_become_likely_to_fail_raises_an_alert(trained, monkeypatch):
    """`flaky` fails throughout. `weekly` is flagged on each Sunday, of which the first has the first scoring."""
    database, alerts = trained[0], {}
    execute(database, *(f"delete from dbml_risk_{table}" for table in ("scores", "kinds")))
    execute(database, "update dbml_alert_items set topic = null")
    for day in (DAYS - 8, DAYS - 8, DAYS - 7, DAYS - 5, DAYS - 1, DAYS - 1):
        monkeypatch.setattr(times, "now_ms", lambda day=day: times.to_ms(at(day * DAY_MINUTES + 60)))
        if day == DAYS - 5:
            # As if `flaky` had only now begun to fail.
            execute(database, "update dbml_alert_items set topic = null")
        (scoring,) = score(database)
        alerts.setdefault(day, []).append(scoring.alert_count)
        assert scoring.flagged_count

    assert alerts == {DAYS - 8: [0, 0], DAYS - 7: [0], DAYS - 5: [0], DAYS - 1: [1, 0]}
    assert select(database, "select kind, subject from dbml_alerts") == [("failure_risk", "etl weekly")]


@pytest.mark.parametrize(("probability", "count"), [(0.45, 0), (0.55, 4)])
def test_a_flag_raises_no_alert_while_failing_is_less_likely_than_not(trained, probability, count):
    database, threshold = trained[0], trained[1].threshold.threshold
    score(database, times.from_ms(END_MS))
    changes = f"update dbml_risk_scores set probability = {probability}", "update dbml_alert_items set topic = null"
    execute(database, *changes, "update dbml_model_versions set threshold = 0.1")
    with database.writing() as session:
        found = announce_risks(session, "step_failure", END_MS - 3_600_000, news=range(-9, 9))
    execute(database, f"update dbml_model_versions set threshold = {threshold}")

    assert found == count


def test_features_are_read_without_the_writer_lock(trained, monkeypatch):
    database, read_features, writes = trained[0], Failures.features, []

    def write():
        with database.writing():
            return True

    def features(*arguments):
        writes.append(pool.submit(write).result(timeout=30))
        return read_features(*arguments)

    monkeypatch.setattr(Failures, "features", features)
    with ThreadPoolExecutor(1) as pool:
        score(database, times.from_ms(END_MS))

    assert writes == [True]


def test_features_match_a_worked_example(trained):
    log = nights().query("activity == 'flaky'")
    failed = (log["status"] == "error").astype(float).reset_index(drop=True)
    ((key,),) = select(trained[0], "select activity_key from dbml_activities where activity = 'flaky'")
    rows, features = features_of(trained[0], END_MS, lambda rows: rows[rows["subject_key"] == key])

    assert rows["label"].tolist() == failed[1:].tolist()
    assert set(rows["kind"].dropna()) == {"timeout"}
    for name, expected in {
        "failed_last_run": failed,
        "failure_rate_7_runs": failed.rolling(7, 1).mean(),
        "failure_rate_120_runs": failed.rolling(120, 1).mean(),
        "failed_7_runs_before_next": failed.shift(6),
        "failures_in_30_runs:timeout": failed.rolling(30, 1).sum(),
        "last_failure_is:timeout": failed.cummax(),
        "change_rate_14_runs": failed.diff().abs().rolling(14, 1).mean(),
    }.items():
        np.testing.assert_allclose(features[name], expected[:-1], atol=1e-6, err_msg=name)


def test_features_see_no_future_and_do_not_depend_on_what_else_is_asked(trained, new_database):
    """The whole history is read by windows, and one moment for each subject by aggregates."""
    whole = pd.concat(features_of(trained[0], END_MS), axis=1)
    with new_database() as earlier:
        load_table(earlier, nights(130), "nights", LoadOptions(closed=True))
        for pick in (
            lambda rows: rows.nlargest(8, "moment_ms"),
            lambda rows: rows.groupby("subject_key").tail(1),
            *(lambda rows, seed=seed: rows.groupby("subject_key").sample(random_state=seed) for seed in range(3)),
        ):
            some = pd.concat(features_of(earlier, END_MS, pick), axis=1)
            expected = some[["subject_key", "moment_ms"]].merge(whole)
            pd.testing.assert_frame_equal(some.drop(columns="kind"), expected.drop(columns="kind"))
    assert whole[f"last_failure_is:{QUOTED}"].sum() == DAYS - 1


def test_a_long_history_is_cut_without_changing_a_feature(database):
    """Runs overlap, and one that began first ends among the last."""
    rng, rows = np.random.default_rng(0), []
    for number in range(200):
        start, minutes = 10 * number, 1950 if number == 0 else int(rng.integers(1, 40))
        outcome, closing = ("error", "case_failed") if rng.random() < 0.3 else ("complete", "case_end")
        rows += [event(number, start, "start", "a"), event(number, start + minutes, outcome, "a")]
        rows.append(event(number, start + minutes, closing))
    load(database, rows)
    source, now_ms = Failures(), times.to_ms(at(3000))

    with database.reading() as session:
        names, latest = source.feature_names(session, now_ms), source.latest(session, now_ms)
        alone = source.features(session, latest, names)
        read_count = session.connection.exec_driver_sql("select count(*) from dbml_work_settled_runs").scalar()
        with_all = source.features(session, pd.concat([latest, source.labelled(session, now_ms)]), names)

    assert 120 < read_count < 130
    np.testing.assert_allclose(alone, with_all[: len(latest)], rtol=1e-6)


def test_steps_that_never_fail_are_sampled_in_a_large_log(trained, monkeypatch):
    monkeypatch.setattr(failures, "MOST_STEPS", 300)
    with trained[0].reading() as session:
        sampled, whole = (Failures().labelled(session, END_MS, from_ms) for from_ms in (None, 0))

    assert sampled["label"].sum() == whole["label"].sum()
    assert len(sampled) < len(whole)
    assert (set(sampled["weight"]), set(whole["weight"])) == ({1, 2}, {1})


def test_the_backtest_has_the_columns_of_the_view(trained, tmp_path):
    result = backtest(trained[0], at((DAYS - 3) * DAY_MINUTES), out=tmp_path / "steps.csv")
    rows = pd.read_csv(tmp_path / "steps.csv")

    assert list(rows)[:-3] == list(select_frame(trained[0], "select * from dbml_failure_risk"))
    assert result.moment_count == 3 * 4
    assert rows.query("activity == 'flaky' and kind_rank == 1")["actual"].fillna(-1).tolist() == [1, 1, -1]


def test_a_run_fails_if_it_ends_failed_needs_a_restart_or_stays_blocked(database):
    def stopped(start):
        return [event(start, start, "start", "load"), event(start, start + 1, "error", "load")]

    steps, day = {"load": 5}, DAY_MINUTES
    events = [
        *run("first", 0, steps),
        *run("failed", day, steps, closing="case_failed"),
        *stopped(2 * day),
        *run(2 * day, 2 * day + 30, steps),
        *run("fine", 3 * day, steps),
        *stopped(4 * day),
        *run("running", 5 * day, steps, closing=None),
    ]
    load(database, events)
    with database.reading() as session:
        rows = Failures().labelled(session, END_MS)
    (training,) = train_all(database)

    assert rows[rows["subject_key"] < 0]["label"].tolist() == [1, 1, 0, 1]
    assert rows[rows["subject_key"] > 0]["label"].tolist() == [0, 1, 0, 1]
    assert set(rows["kind"].dropna()) == {"error"}
    assert (training.model_id, "must hold 5" in training.message) == (None, True)
    assert train_all(database, at(0) - timedelta(days=1))[0].model_id is None


def test_a_log_with_no_failures_costs_no_features(database, monkeypatch):
    """The scheduler tries such a log again at every check."""
    load_table(database, nights(20).assign(status="success"), "nights", LoadOptions(closed=True))
    monkeypatch.setattr("dbml.risk.sampling.MOST_ROWS", 50)
    monkeypatch.setattr(Failures, "features", None)
    (training,) = train_all(database)

    assert (training.model_id, "holds 0" in training.message) == (None, True)


def test_an_empty_database_says_what_to_do(database):
    with pytest.raises(DbmlError, match="--kind measures"):
        train_all(database)
    with pytest.raises(DbmlError, match="dbml risk train"):
        score(database)


def test_the_kind_is_the_attribute_that_only_failures_show():
    bad = [json.dumps({"host": f"h{n % 2}", "trace": str(n), "code": ["404", "500"][n % 2]}) for n in range(20)]
    good = [json.dumps({"host": f"h{n % 2}", "code": "200"}) for n in range(50)]

    assert find_attribute(bad, good, ignored=[]) == "code"
    assert find_attribute(bad, good, ignored=["CO*"]) is None
    assert find_attribute([None] * 5, [], ignored=[]) is None


def test_a_process_that_was_loaded_under_a_wrong_name_leaves_the_view(trained):
    """This adds to the shared log, so it comes last."""
    database, log = trained[0], nights(3).drop(columns="process")
    for name in ("wrong", "right"):
        load_table(database, log, "more", LoadOptions(closed=True, process=name))
        score(database)
        assert set(select(database, "select process from dbml_failure_risk")) == {("etl",), (name,)}
