"""The `assess` command."""

import json
from itertools import permutations

import pandas as pd
import pytest
from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.database.connection import Database
from dbml.errors import DbmlError
from tests.support.logs import load, select
from tests.support.traces import cases


@pytest.fixture(scope="module")
def url(sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as database:
        load(database, cases([["=a", *order, "f"] for order in permutations("bcde")] * 15))
        load(database, cases(list(permutations("abcd")), process="lone") + cases(["ab"] * 3, process="plain"))
        yield url


def assess(url, *words):
    return CliRunner().invoke(app, ["assess", *map(str, words), "--db", url], catch_exceptions=False).stdout


def test_the_file_of_counts_gives_the_scores(url, tmp_path):
    out, plot = tmp_path / "counts.csv", tmp_path / "scores.png"
    result = json.loads(assess(url, "--process", "orders", "--out", out, "--plot", plot, "--json"))
    table = pd.read_csv(out)
    assert list(table) == ["fold", "variant", "train_count", "test_count", "simulated_count"]
    assert table["variant"].str.startswith("'=a > ").all()
    assert (table["train_count"] * table["test_count"] == 0).all()
    table["shared"] = table[["test_count", "simulated_count"]].min(axis=1)
    totals = table.groupby("fold").sum(numeric_only=True)
    assert totals[["train_count", "test_count", "simulated_count"]].to_numpy().tolist() == [[285, 75, 360]] * 3
    generalisation = result["scores"]["generalisation"]
    assert generalisation["folds"] == pytest.approx(list(totals["shared"] / 75))
    assert generalisation["mean"] > 0.5
    assert 0.8 < generalisation["ceiling"] < 0.95
    assert (result["caution"], result["trust"]["is_trusted"], result["training"]) == (None, True, None)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_each_variant_is_left_out_once(url, tmp_path):
    printed = assess(url, "--process", "orders", "--leave-out", "one", "--out", tmp_path / "counts.csv")
    held_out = pd.read_csv(tmp_path / "counts.csv").query("test_count > 0")
    assert "one variant held out, in 24 folds" in printed
    assert len(held_out) == held_out["variant"].nunique() == held_out["fold"].nunique() == 24


def test_a_search_is_ranked_and_its_winner_can_be_put_in_use(url):
    assert "On validation variants, best first" in assess(url, "--process", "orders", "--search", "--trials", 2)
    result = json.loads(assess(url, "--process", "orders", "--search", "--promote", "--json"))
    means = [each["mean"] for each in result["search"]]
    assert (len(means), means) == (3, sorted(means, reverse=True))
    assert result["settings"] == result["search"][0]["settings"]
    with Database(url) as database:
        assert select(database, "select process, is_trusted from dbml_next_step_models") == [("orders", 1)]


@pytest.mark.parametrize(("process", "why"), [("lone", "100% of the cases"), ("plain", "every case takes the same")])
def test_it_says_when_the_scores_mean_nothing(url, tmp_path, process, why):
    printed = assess(url, "--process", process, "--out", tmp_path / "counts.csv", "--plot", tmp_path / "scores.svg")
    assert f"Too few repeated variants for the scores to mean anything: {why}" in printed


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("", "--process: lone, orders, plain"),
        ("--process nothing", "No process named 'nothing'"),
        ("--model oracle", "Choose race"),
        ("--leave-out 20", "between 0 and 1"),
        ("--leave-out nan", "between 0 and 1"),
        ("--leave-out some", "such as 0.2, or one"),
        ("--plot scores.doc", "End the name in .png"),
        ("--out nowhere/counts.csv", "no folder"),
        ("--process plain --search", "needs 3 variants"),
    ],
)
def test_bad_input_is_told_how_to_mend_it(url, words, advice):
    with pytest.raises(DbmlError, match=advice):
        assess(url, *words.split())
