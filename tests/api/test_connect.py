"""dbml.connect(), used as in a notebook."""

import inspect
import io
import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from typer.main import get_command

import dbml
from dbml.api.risk import RiskCommands
from dbml.cli.app import app
from dbml.errors import DbmlError
from tests.support.logs import execute
from tests.support.nights import at, case, load_three_chains, nightly

COLUMNS = ["process", "case_id", "activity", "occurred_at", "event_type"]
PROGRAM = get_command(app)
METHODS = [
    (command, getattr(owner, name.replace("-", "_")))
    for owner, group in ((dbml.Connection, PROGRAM), (RiskCommands, PROGRAM.commands["risk"]))
    for name, command in group.commands.items()
    if name != "risk"
]


@pytest.fixture
def db(database, database_url):
    with dbml.connect(database_url) as connection:
        yield connection


@pytest.mark.parametrize(("command", "method"), METHODS, ids=[method.__qualname__ for _, method in METHODS])
def test_a_commands_options_are_its_methods_keywords(command, method):
    options = {each.opts[0]: each.help for each in command.params if each.opts[0].startswith("--")}
    parameters = inspect.signature(method).parameters.values()
    keywords = {"--" + each.name.rstrip("_").replace("_", "-") for each in parameters if each.kind is each.KEYWORD_ONLY}

    assert options.keys() - {"--db", "--config", "--json"} == keywords
    assert all(options.values())


def test_only_what_takes_or_gives_a_dataframe_has_no_command():
    public = {
        member
        for owner in (dbml.Connection, RiskCommands)
        for name, member in inspect.getmembers(owner, inspect.isfunction)
        if not name.startswith("_")
    }
    without = {member.__name__ for member in public - {method for _, method in METHODS}}

    assert without == {"close", "read", "predict_case", "predict"}


def test_importing_and_help_load_no_heavy_library():
    code = "import sys, dbml.cli.app; dbml.cli.app.app(['--help'], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert not {"numpy", "pandas", "pyarrow", "sqlalchemy", "pydantic"} & set(modules)


def test_the_default_database_and_config_are_the_command_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dbml.toml").write_text('timezone = "Europe/Rome"')
    assert dbml.connect().database.name == "sqlite:///dbml.db"
    monkeypatch.setenv("DBML_URL", "sqlite:///other.db")

    assert repr(dbml.connect()) == "<dbml connection to sqlite:///other.db>"
    assert dbml.connect().database.settings.timezone == "Europe/Rome"
    with pytest.raises(DbmlError, match=r"missing\.toml"):
        dbml.connect(config="missing.toml")


def test_load_takes_a_path_paths_or_a_frame(db, tmp_path):
    frames = {name: pd.DataFrame(nightly(name, "01:00", 30), columns=COLUMNS) for name in "abcde"}
    for name in "abcd":
        frames[name].to_csv(tmp_path / f"{name}.csv", index=False)

    db.load(str(tmp_path / "a.csv"))
    db.load([tmp_path / "b.csv"])
    db.load(tmp_path.glob("[cd].csv"))
    report = db.load(frames["e"].rename(columns={"occurred_at": "x"}), map={"occurred_at": "x"})

    assert report.case_count == 10
    assert db.read("dbml_cases")["process"].value_counts().to_dict() == dict.fromkeys("abcde", 10)
    for nothing in ([], [frames["a"], frames["b"]], 7, {"a": [1]}):
        with pytest.raises(DbmlError):
            db.load(nothing)


def test_a_time_without_a_zone_is_in_the_databases(db):
    db.load(pd.DataFrame(nightly("a", "01:00", 30), columns=COLUMNS), timezone="Europe/Rome")
    midnight = datetime(2024, 3, 11, 23, tzinfo=UTC)

    for moment in ("2024-03-12", date(2024, 3, 12), datetime(2024, 3, 12), pd.Timestamp("2024-03-12"), midnight):
        db.score(as_of=moment)
        assert db.status().scored_at == midnight


def test_a_duration_is_a_timedelta_or_text(db):
    load_three_chains(db.database, case("extract", at(11, "01:00"), 10, "error"))
    db.score(as_of=at(11, "01:20"))

    assert db.status(what_if={"extract": "+2h"}) == db.status(what_if={"extract": timedelta(hours=2)})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.score(engine="gpu"), "engine.*'onnx' or 'sql'"),
        (lambda db: db.score(as_of=2024), "as_of cannot be the bare number"),
        (lambda db: db.score(as_of="yesterday"), "Cannot read the time"),
        (lambda db: db.run(every=30), "every cannot be the bare number"),
        (lambda db: db.run(every=timedelta()), "a second or more"),
        (lambda db: db.assess(folds=0), "folds.*greater than or equal to 1"),
        (lambda db: db.models("promote"), "Name one model"),
        (lambda db: db.uninstall(), "Nothing was removed"),
    ],
)
@pytest.mark.parametrize("dialect", ["sqlite"], indirect=True)
def test_a_wrong_argument_is_named(db, call, message):
    with pytest.raises(DbmlError, match=message):
        call(db)


def test_a_database_error_is_a_dbml_error_without_its_statement(db):
    execute(db.database, "drop view dbml_models")

    with pytest.raises(DbmlError, match="dbml_models") as caught:
        db.read("dbml_models")
    assert caught.value.__suppress_context__
    assert "[SQL" not in str(caught.value)


def test_results_show_as_tables_with_the_logs_text_escaped(db):
    load_three_chains(db.database, case("<script>", at(11, "01:00")))
    db.score(as_of=at(11, "01:20"))
    board = db.status()

    assert "&lt;script&gt;" in board._repr_html_()
    assert "<script>" not in board._repr_html_()
    assert "verdict" in db.doctor()._repr_html_()
    assert pickle.loads(pickle.dumps(board)) == board


def test_an_unloaded_case_is_predicted_as_a_tick_would(db):
    load_three_chains(db.database)
    events = pd.DataFrame(case("extract", at(11, "01:00")), columns=COLUMNS)

    posted = db.predict_case("extract", events, as_of="2024-03-11T01:10")
    assert len(db.read("dbml_cases", process="extract")) == 10
    db.load(events)
    db.score(as_of="2024-03-11T01:10")

    same = ["process", "case_id", "state", "remaining_seconds", "eta_at"]
    pd.testing.assert_frame_equal(posted[same], db.read("dbml_predictions", columns=same))


def test_what_a_frame_hands_out_is_taken_or_named(tmp_path):
    times = pd.date_range("2025-06-02 06:00", periods=2, tz="Australia/Sydney")
    frame = pd.DataFrame({"case_id": [1, 2], "occurred_at": times})
    with dbml.connect(f"sqlite:///{tmp_path}/dbml.db") as db:
        db.load(frame, process="orders", timezone=times.tz)

        assert db.read("dbml_status", columns="timezone")["timezone"].tolist() == ["Australia/Sydney"]
        assert db.read("dbml_cases", columns=frame.columns[:1]).shape == (2, 1)
        with pytest.raises(DbmlError, match="as_of is NaT"):
            db.score(as_of=pd.NaT)
        with pytest.raises(DbmlError, match=r"Cannot call load.*'close'.*closed"):
            db.load(frame, close=True)
        for content in (frame.to_dict(), io.StringIO(frame.to_csv())):
            with pytest.raises(DbmlError, match="one or more paths, or one DataFrame"):
                db.load(content)
