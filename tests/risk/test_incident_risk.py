"""Incident risk from end to end. The tests share one trained database, and leave its model as they found it."""

import json
from datetime import timedelta
from threading import Event

import pandas as pd
import pytest
from typer.testing import CliRunner

from dbml import times
from dbml.alerts.risks import announce_risks
from dbml.cli.app import app
from dbml.errors import DbmlError
from dbml.jobs import risk as risk_job
from dbml.learning import registry
from dbml.operations.doctor import doctor
from dbml.risk import fitting
from dbml.risk.backtest import backtest
from dbml.risk.batch import score_batch
from dbml.risk.groups import compare_groups, start_groups
from dbml.risk.model import INCIDENT_RISK
from dbml.risk.options import Options, choose_options
from dbml.risk.scoring import score
from dbml.risk.thresholds import set_threshold
from dbml.risk.training import train, train_all
from dbml.simulation.telemetry import CAUSES, Telemetry
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.logs import execute, select, select_frame

FLEET = Telemetry(entity_count=30, days=70, every=timedelta(hours=18), measure_count=3)
UNTIL = FLEET.start + timedelta(days=55)
FORMULA, NEVER_MEASURED = "=1+1", "in the warehouse"


@pytest.fixture(scope="module")
def trained(new_database, quick_search, tmp_path_factory):
    """One more entity, with a formula for a name, falls silent on day 61."""
    report = tmp_path_factory.mktemp("report") / "risk.html"
    with new_database() as database:
        FLEET.load(database)
        last = (FLEET.start + timedelta(days=61)).isoformat()
        extra = {"entity": [FORMULA], "occurred_at": [last], "temperature": ["61"]}
        load_table(database, pd.DataFrame(extra), "extra", LoadOptions("measures"))
        load_table(database, pd.DataFrame({"entity": [NEVER_MEASURED], "age": ["0"]}), "new", LoadOptions("entities"))
        (training,) = train_all(database, UNTIL, precision=0.6, report=report)
        yield database, training, report


@pytest.fixture
def fleet(trained):
    database = trained[0]
    tables = ("scores", "kinds", "history", "members")
    execute(database, *(f"delete from dbml_risk_{table}" for table in tables), "delete from dbml_alert_items")
    execute(database, "update dbml_state set control_share = null")
    return database


@pytest.fixture(scope="module")
def replay(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "risk.csv"
    result = backtest(trained[0], UNTIL - timedelta(days=3), out=path)
    return result, pd.read_csv(path, parse_dates=["scored_at"])


def risks(database):
    return select_frame(database, "select * from dbml_incident_risk order by entity, kind_rank")


def score_live(database, moment, monkeypatch):
    monkeypatch.setattr(times, "now_ms", lambda: times.to_ms(moment))
    return score(database)[0]


def busiest_moment(replay):
    return replay[1].groupby("scored_at")["is_flagged"].sum().idxmax().to_pydatetime()


def test_training_promotes_a_model_and_writes_its_report(trained):
    database, training, report = trained
    page = report.read_text()

    assert training.is_promoted
    assert select(database, "select task, status from dbml_models where model_id = 1") == [(INCIDENT_RISK, "active")]
    assert select(database, "select threshold from dbml_risk_curve where is_chosen = 1 and model_id = 1") == [
        (training.threshold.threshold,)
    ]
    assert all(part in page for part in ("Precision-recall", "Confusion matrix", "<svg", *training.top_features))
    assert "<script" not in page


def test_the_backtest_judges_only_moments_that_training_did_not_see(fleet, replay):
    result, rows = replay
    likeliest = rows[rows["kind_rank"] == 1]
    judged = likeliest[(likeliest["is_seen_in_training"] == 0) & likeliest["actual"].notna()]
    measured = FLEET.measures().to_pandas()["occurred_at"]

    assert list(rows)[:-3] == list(risks(fleet))
    assert len(likeliest) == (measured >= UNTIL - timedelta(days=3)).sum() + 1
    assert likeliest[likeliest["scored_at"] > FLEET.end - timedelta(hours=36)]["actual"].isna().all()
    assert result.seen_count > 0
    assert result.figures.moment_count == len(judged)
    assert result.figures.average_precision > 0.5
    assert f"'{FORMULA}" in set(rows["entity"])
    assert risks(fleet).empty


def test_every_entity_gets_every_kind_and_silent_ones_say_so(fleet):
    score(fleet, FLEET.end)
    rows = risks(fleet).set_index("entity")

    assert rows.groupby("entity")["kind"].apply(set).tolist() == [set(CAUSES)] * 32
    assert rows.drop(NEVER_MEASURED).groupby("entity")["kind_probability"].sum().tolist() == pytest.approx([1] * 31)
    assert set(rows.index[rows["is_silent"] == 1]) == {FORMULA, NEVER_MEASURED}
    assert rows.loc[NEVER_MEASURED, "probability"].isna().all()
    assert rows.loc[[FORMULA, NEVER_MEASURED], "is_flagged"].sum() == 0


def test_scoring_a_backtest_and_a_posted_batch_agree(fleet, replay):
    moment = busiest_moment(replay)
    expected = replay[1].query("scored_at == @moment and kind_rank == 1").set_index("entity")
    score(fleet, moment)
    scored = risks(fleet).query("kind_rank == 1").set_index("entity").loc[expected.index]
    measures = FLEET.measures().to_pandas()
    posted = score_batch(fleet, measures[measures["occurred_at"] == moment].to_dict("records"))

    assert scored["probability"].tolist() == pytest.approx(expected["probability"].tolist(), abs=1e-6)
    assert scored["is_flagged"].tolist() == expected["is_flagged"].tolist() == [risk.is_flagged for risk in posted]
    assert [risk.probability for risk in posted] == pytest.approx(expected["probability"].tolist(), abs=1e-6)
    assert [next(iter(risk.kinds)) for risk in posted] == expected["kind"].tolist()
    assert select(fleet, "select * from dbml_alerts") == []


def test_a_posted_batch_stores_nothing_and_names_a_bad_row(fleet):
    before = select(fleet, "select (select count(*) from dbml_entity_rows), count(*) from dbml_entities")
    (risk,) = score_batch(fleet, [{"entity": "new", "occurred_at": FLEET.end, "temperature": 75, "voltage": None}])

    assert (risk.entity, risk.measured_at) == ("new", FLEET.end)
    assert select(fleet, "select (select count(*) from dbml_entity_rows), count(*) from dbml_entities") == before
    with pytest.raises(DbmlError, match="occurred_at"):
        score_batch(fleet, [{"entity": "new", "temperature": 75}])


@pytest.mark.parametrize(
    ("cells", "message"),
    [({"Temperature": "hot"}, "row 2 has 'hot' for Temperature, which takes a number"), ({"heat": 1}, "called 'heat'")],
)
def test_a_posted_measure_that_would_count_as_missing_is_refused(fleet, cells, message):
    row = {"entity": "new", "occurred_at": FLEET.end, "voltage": "230.5"}

    with pytest.raises(DbmlError, match=message):
        score_batch(fleet, [row, row | cells])


def test_a_risk_is_announced_once_and_not_after_its_horizon(fleet, replay, monkeypatch):
    moment = busiest_moment(replay)
    first = score_live(fleet, moment, monkeypatch)
    again = score_live(fleet, moment + timedelta(minutes=5), monkeypatch)
    flagged = set(risks(fleet).query("is_flagged == 1")["entity"])

    assert (first.alert_count, again.alert_count) == (len(flagged), 0)
    assert set(select(fleet, "select kind, subject from dbml_alerts")) == {(INCIDENT_RISK, name) for name in flagged}
    score_live(fleet, moment + timedelta(days=4), monkeypatch)
    assert score_live(fleet, moment, monkeypatch).alert_count > 0
    execute(fleet, "update dbml_alert_items set topic = null")
    late = score_live(fleet, FLEET.end + timedelta(days=9), monkeypatch)
    assert (late.alert_count, late.expired_count) == (0, 30)
    assert risks(fleet)["is_stale"].all()


def test_an_entity_that_has_been_silent_can_raise_an_alert_again(fleet, replay):
    moment = busiest_moment(replay)
    keys, counts = range(1000), []
    score(fleet, moment)
    for is_silent in (0, 1, 0):
        execute(fleet, f"update dbml_risk_scores set is_silent = {is_silent} where probability is not null")
        with fleet.writing() as session:
            counts.append(announce_risks(session, INCIDENT_RISK, times.to_ms(moment), keys))

    assert counts[0] == counts[2] > counts[1] == 0


def test_a_new_threshold_takes_effect_with_no_training_or_scoring(fleet, trained, replay):
    score(fleet, busiest_moment(replay))
    before = risks(fleet)["is_flagged"].sum()
    try:
        lower = set_threshold(fleet, None, 0.01)
        assert lower.threshold < trained[1].threshold.threshold
        assert risks(fleet)["is_flagged"].sum() > before
        assert set_threshold(fleet, None) == lower
    finally:
        assert set_threshold(fleet, INCIDENT_RISK, 0.6) == trained[1].threshold


def test_the_doctor_notes_a_model_that_flags_nothing(fleet):
    def check():
        return next(check for check in doctor(fleet) if check.name == "risk")

    assert check().verdict == "ok"
    execute(fleet, "update dbml_model_versions set threshold = null")
    try:
        assert "flags nothing" in check().message
    finally:
        set_threshold(fleet, None, 0.6)


def test_one_score_of_each_measure_time_is_kept(fleet):
    for minutes in (0, 5):
        score(fleet, UNTIL + timedelta(minutes=minutes))

    assert select(fleet, "select count(*), count(distinct subject_key) from dbml_risk_history") == [(30, 30)]


def test_groups_are_balanced_stable_and_silence_the_control(fleet, replay, monkeypatch):
    start_groups(fleet, 0.5, ["Model"], now=UNTIL - timedelta(days=5))
    scoring = score_live(fleet, busiest_moment(replay), monkeypatch)
    rows = risks(fleet).query("kind_rank == 1").merge(FLEET.entities().to_pandas())
    alerted = {subject for (subject,) in select(fleet, "select subject from dbml_alerts")}

    assert rows.groupby(["model", "group_name"]).size().tolist() == [5] * 6
    assert alerted == set(rows.query("is_flagged == 1 and group_name == 'target'")["entity"])
    assert scoring.flagged_count > len(alerted)

    score_live(fleet, FLEET.end, monkeypatch)
    start_groups(fleet, 0.5, ["model"])
    later = risks(fleet).query("kind_rank == 1").merge(FLEET.entities().to_pandas())
    incidents = FLEET.incidents().to_pandas().merge(rows, on="entity")
    counts = incidents[incidents["occurred_at"] > UNTIL - timedelta(days=5)].groupby("group_name").size()
    with pytest.raises(DbmlError, match="groups already"):
        start_groups(fleet, 0.2)
    target, control = compare_groups(fleet, stop=True)

    assert later["group_name"].tolist() == rows["group_name"].tolist()
    assert (target.incident_count, control.incident_count) == (counts["target"], counts["control"])
    assert target.rate_low < target.incidents_per_1000_days < target.rate_high
    assert target.ratio_to_control == pytest.approx(target.incidents_per_1000_days / control.incidents_per_1000_days)
    assert risks(fleet)["group_name"].isna().all()


def test_training_again_can_skip_the_search_and_keeps_the_options(fleet, monkeypatch):
    monkeypatch.setattr(fitting, "_search", None)
    again = train(fleet, INCIDENT_RISK, UNTIL, tune=False)
    with fleet.writing() as session:
        registry.roll_back(session, INCIDENT_RISK)
    ((reason,),) = select(fleet, f"select reason from dbml_models where model_id = {again.model_id}")

    assert again.threshold.wanted_precision == 0.6
    assert again.threshold.message in again.message
    assert "the model in use" in reason


def test_the_options_outlive_damage_to_the_model(fleet):
    with fleet.writing() as session:
        session.run_text("delete from dbml_model_parts")
        session.run_text("update dbml_model_versions set settings = replace(settings, '129600000', '7200000')")
        options = choose_options(session, INCIDENT_RISK, "tree", None, None)
        session.connection.rollback()

    assert options == Options("tree", 7_200_000, 0.6)


def test_the_job_scores_and_has_a_health_row(fleet):
    risk_job.run(fleet, Event())

    assert risks(fleet)["entity"].nunique() == 32
    assert select(fleet, "select is_failing, is_stale from dbml_health where job = 'risk'") == [(0, 0)]
    execute(fleet, "update dbml_job_health set success_ms = success_ms - 3600000")
    assert risks(fleet)["is_stale"].all()
    assert select(fleet, "select is_stale from dbml_health where job = 'risk'") == [(1,)]


def test_the_commands(fleet):
    def run(*words):
        result = CliRunner().invoke(app, ["risk", *words, "--db", fleet.url.render_as_string(hide_password=False)])
        return result.output or str(result.exception)

    assert "scored 32 entities" in run("score")
    assert json.loads(run("threshold", "--json"))["wanted_precision"] == 0.6
    assert "Brier score" in run("backtest", "--from", "2024-03-05")
    assert "control" in run("groups", "--control", "0.2")
    assert "No incident risk model was trained" in run("train", "--until", "2024-01-03")
    assert "write 0.9" in run("train", "--precision", "90")
    assert "no model family 'lstm'" in run("train", "--model", "lstm")
    assert "no attribute 'colour'" in run("groups", "--control", "0.2", "--by", "colour")
    assert "nothing to score" in run("backtest", "--from", "2025-01-01")
