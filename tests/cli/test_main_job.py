"""The commands as an operator types them, from a file to the board."""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pyarrow.csv
import pytest
from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.errors import DbmlError
from dbml.models import sampling
from tests.support.estate import ESTATE, FEW_MOMENTS, busiest_moment
from tests.support.logs import event, load, nightly_runs, run


def dbml(database_url, *words, answer=None):
    result = CliRunner().invoke(
        app, [*map(str, words), "--db", str(database_url)], input=answer, catch_exceptions=False
    )
    return result.stdout if result.exit_code == 0 else result.exit_code


def test_from_a_file_to_the_board(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "CHAIN_MIX", replace(sampling.CHAIN_MIX, most=FEW_MOMENTS))
    now = busiest_moment()
    cut = (now - timedelta(days=2)).isoformat()
    pyarrow.csv.write_csv(ESTATE.events(until=now), tmp_path / "log.csv")

    assert "is at revision" in dbml(database_url, "migrate")
    dbml(database_url, "load", tmp_path / "log.csv")
    assert "dbml backtest" in dbml(database_url, "status")
    assert json.loads(dbml(database_url, "train", "--until", cut, "--json"))["model_id"] == 1
    replay = json.loads(dbml(database_url, "backtest", "--from", cut, "--every", "1m", "--json"))
    tick = json.loads(dbml(database_url, "score", "--as-of", now.isoformat(), "--json"))

    assert replay["overall"]["case_count"] > 0
    assert replay["overall"]["mae_seconds"] > 0
    assert tick["open_case_count"] > 0
    assert len(json.loads(dbml(database_url, "status", "--json"))["cases"]) == tick["open_case_count"]


def test_a_log_in_which_nothing_ends_says_where_to_look(database):
    load(database, run("only", 0, {"extract": 5}, closing=None))
    url = database.url.render_as_string(hide_password=False)

    assert "`dbml doctor` says why" in " ".join(dbml(url, "train").split())
    assert "Scored 1 open case with" in dbml(url, "score", "--as-of", "2024-03-04T00:06")


def test_uninstall_asks_first(database):
    with pytest.raises(DbmlError, match="Nothing was removed"):
        dbml(database.url, "uninstall", answer="n\n")
    assert "Refreshed" in dbml(database.url, "refresh")
    assert "Removed" in dbml(database.url, "uninstall", answer="y\n")
    assert dbml(database.url, "doctor") == 1


def test_names_from_a_log_stay_text_in_an_export(database, tmp_path):
    names = ["=cmd|' /C calc'!A0", "@SUM(A1)", "+1+1", "-7", 'it\'s; "quoted" :bound %s']
    load(database, nightly_runs(3, {"a": 10}) + [row for name in names for row in run(name, 5000, {"=a()": 10})])

    dbml(database.url, "backtest", "--from", "2024-03-07", "--every", "5m", "--out", tmp_path / "out.csv")

    exported = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert set(exported["case_id"]) == {"'" + name for name in names[:3]} | set(names[3:])
    assert exported["reason"].str.startswith("'=a()").all()


def test_absurd_times_in_one_case_stop_no_other(database):
    ancient = ("orders", "ancient", "a", "1971-01-01T00:00:00Z", "start")
    load(
        database,
        [*nightly_runs(3, {"a": 10}), ancient, event("ancient", 5000, "progress"), event("fine", 5000, "start", "a")],
    )

    assert json.loads(dbml(database.url, "score", "--as-of", "2024-03-07T11:22Z", "--json"))["open_case_count"] == 2


def run_python(*words):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, check=False)


def test_an_error_is_one_message_with_no_traceback_or_password(postgres_server):
    url = postgres_server.url("missing", "postgres:secret")

    result = run_python("-m", "dbml", "status", "--db", url)

    assert result.returncode == 1
    assert result.stderr.startswith("Cannot open postgresql:///missing: ")
    assert "secret" not in result.stderr + result.stdout


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("dbml.cli.app", {"sqlalchemy", "pandas", "numpy", "pydantic"}),
        ("dbml.monitoring.tick", {"xgboost", "sklearn", "torch", "optuna", "skl2onnx", "onnxmltools"}),
    ],
)
def test_help_and_scoring_import_only_what_they_need(module, unwanted):
    result = run_python("-c", f"import sys, {module}; print(*sys.modules)")

    assert module in result.stdout
    assert unwanted & set(result.stdout.split()) == set()
