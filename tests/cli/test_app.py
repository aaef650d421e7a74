"""What the program does around its commands."""

from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from dbml.cli.app import app, main


def test_the_version_is_shown():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"dbml {version('dbml-forecast')}\n"


@pytest.mark.parametrize("dialect", ["postgresql"], indirect=True)
def test_a_missing_grant_is_named_with_its_fix(database, database_url, monkeypatch, capsys):
    monkeypatch.setenv("PGOPTIONS", "-c role=pg_monitor")
    monkeypatch.setattr("sys.argv", ["dbml", "models", "--db", database_url])
    with pytest.raises(SystemExit, match="1"):
        main()

    message = capsys.readouterr().err
    assert "permission denied" in message
    assert "dbml migrate --grants" in message


@pytest.mark.parametrize("words", [["status", "a"], ["load"], ["score", "--engine"], []])
def test_a_url_in_the_wrong_place_shows_no_password(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["dbml", *words, "postgresql://me:hunter2@localhost/name"])
    with pytest.raises(SystemExit, match=r"1|2"):
        main()

    message = capsys.readouterr().err
    assert "localhost/name" in message
    assert "hunter2" not in message
