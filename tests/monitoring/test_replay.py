"""A replay against real ticks, which got the same log piece by piece."""

import json
from datetime import timedelta

import pandas as pd
import pytest
from sqlalchemy import inspect
from typer.testing import CliRunner

import dbml
from dbml import times
from dbml.cli.app import app
from dbml.errors import DbmlError
from dbml.export import write_csv
from dbml.models.management import promote
from dbml.models.training import train
from dbml.monitoring.replay.ticks import replay_ticks
from dbml.monitoring.tick import score
from tests.support import logs
from tests.support.learned_night import BAD_NIGHT, HISTORY, declare, night
from tests.support.nights import at, case, load_log, select

EVERY = timedelta(minutes=40)
FIRST, LAST = at(21, "00:40"), at(21, "06:00")
MOMENTS = [FIRST + number * EVERY for number in range(9)]
VIEWS = {"steps": "dbml_step_forecast", "runs": "dbml_forecast", "alerts": "dbml_alerts"}


def read(path):
    """A message's id is random."""
    frame = pd.read_csv(path, dtype=str).drop(columns="message_id", errors="ignore")
    return frame.sort_values(list(frame.columns), ignore_index=True)


def replayed(database, folder, **options):
    paths = {name: folder / f"{name}.csv" for name in VIEWS}
    result = replay_ticks(database, FIRST, LAST, **{"every": EVERY} | paths | options)
    return result, {name: read(path) for name, path in paths.items()}


def everything(database):
    tables = inspect(database.engine).get_table_names()
    return {table: sorted(map(repr, logs.select(database, f"select * from {table}"))) for table in tables}


@pytest.mark.parametrize("has_model", [False, True])
def test_a_replay_equals_live_ticks_and_later_rows_change_nothing(database, tmp_path, monkeypatch, has_model):
    load_log(database, HISTORY)
    declare(database)
    if has_model:
        promote(database, train(database, at(21), most_moments=300).model_id)
    seen = {name: [] for name in VIEWS}
    with monkeypatch.context() as patch:
        for moment in MOMENTS:
            patch.setattr(times, "now_ms", lambda moment=moment: times.to_ms(moment))
            if piece := [row for row in BAD_NIGHT if moment - EVERY < row[3] <= moment]:
                load_log(database, piece)
            score(database)
            for name in ("steps", "runs"):
                shown = select(database, f"select v.*, forecast_at as scored_at from {VIEWS[name]} v")
                seen[name].append(shown.assign(is_stale=0))
    seen["alerts"] = [select(database, "select v.*, raised_at as scored_at from dbml_alerts v")]
    before = everything(database)

    result, files = replayed(database, tmp_path)

    assert everything(database) == before
    assert (result.tick_count, result.model_from, result.notes) == (9, FIRST if has_model else None, [])
    assert "learned" in set(select(database, "select origin from dbml_dependencies").origin)
    for name, frames in seen.items():
        write_csv(tmp_path / "live.csv", [frame.astype({"case_key": "Int64"}) for frame in frames])
        assert len(files[name]) > 3
        pd.testing.assert_frame_equal(files[name], read(tmp_path / "live.csv"), obj=name)

    # Later, the report comes before extract, the newcomer is restarted, and another process appears.
    later = [row for day in range(22, 60) for row in case("report", at(day, "01:05"), 3) + night(day, 90)[:7]]
    load_log(database, later, case("newcomer", at(22), 5, case_id="0321-0210"), case("latecomer", at(23), 5))
    score(database, at(60))
    again, files_again = replayed(database, tmp_path)
    assert again == result
    for name, frame in files.items():
        pd.testing.assert_frame_equal(files_again[name], frame, obj=name)


@pytest.fixture
def estate(database):
    load_log(database, HISTORY, BAD_NIGHT)
    declare(database)
    return database


def test_each_threshold_is_judged_as_if_it_were_in_use(estate, database_url, tmp_path):
    period = ["--from", FIRST.isoformat(), "--to", LAST.isoformat(), "--every", "40m", "--db", database_url]
    words = ["backtest", *period, "--alerts", str(tmp_path / "alerts.csv")]

    pagings = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)["replay"]["alerts"]
    printed = CliRunner().invoke(app, words, env={"DBML_ALERT_PROBABILITY": "0.8"}).stdout

    assert [(each["alert_probability"], each["is_in_use"]) for each in pagings if each["is_in_use"]] == [(0.4, True)]
    assert {(each["deadline_count"], each["miss_count"], each["false_call_count"]) for each in pagings} == {(2, 2, 0)}
    # At 02:00 the step can still make 02:30. At 02:40 the report can no longer make 03:00.
    assert pagings[-1]["caught_count"] == 1
    assert pagings[-1]["least_lead_seconds"] == 1200
    alerts, strictest = pd.read_csv(tmp_path / "alerts.csv"), pagings[-1]
    assert alerts[alerts.kind != "recovered"].message_id.nunique() == strictest["page_count"]
    assert strictest["pages_per_week"] == pytest.approx(strictest["page_count"] * timedelta(weeks=1) / (LAST - FIRST))
    (line,) = (line for line in printed.splitlines() if "in use)" in line)
    assert line.split()[0:7:3] == ["0.8", str(strictest["page_count"]), "of"]


def test_a_model_that_has_seen_the_period_is_not_used(estate, tmp_path):
    _, by_statistics = replayed(estate, tmp_path, every=3 * EVERY)
    promote(estate, train(estate, at(22), most_moments=300).model_id)

    result, files = replayed(estate, tmp_path, every=3 * EVERY)

    assert result.model_from is None
    assert "statistics answered throughout" in result.notes[0]
    pd.testing.assert_frame_equal(files["runs"], by_statistics["runs"])


def test_a_case_of_a_closed_file_stays_open_until_its_last_row(database, database_url, tmp_path):
    rows = [row for row in HISTORY + night(21) if row[0] == "extract" and row[2]]
    with dbml.connect(database_url) as db:
        db.load(
            pd.DataFrame(rows, columns=["process", "case_id", "activity", "occurred_at", "event_type"]), closed=True
        )
        db.backtest(from_=at(21), to=at(21, "03:00"), every="event", steps=tmp_path / "steps.csv")

    steps = pd.read_csv(tmp_path / "steps.csv")
    assert steps.groupby("scored_at").size().tolist() == [3, 2, 1]
    assert set(steps.case_id) == {"e21"}


def test_what_cannot_be_replayed_is_refused(estate, database_url, tmp_path):
    with dbml.connect(database_url) as db, pytest.raises(DbmlError, match="a file of its own"):
        db.backtest(from_=FIRST, every=EVERY, steps=tmp_path / "a.csv", alerts=tmp_path / "a.csv")
    with pytest.raises(DbmlError, match="over 100,000 ticks"):
        replayed(estate, tmp_path, every=timedelta(milliseconds=10))
    with pytest.raises(DbmlError, match="No moment"):
        replayed(estate, tmp_path, every=timedelta(days=1))
