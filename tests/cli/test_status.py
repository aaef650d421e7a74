import json
import subprocess
import sys

from typer.testing import CliRunner

from dbml.cli.app import app
from tests.support.learned_night import BAD_NIGHT, HISTORY, declare
from tests.support.nights import at, case, load_log, load_three_chains, nightly, tick


def status(url, *arguments):
    result = CliRunner().invoke(app, ["status", *arguments, "--db", url], catch_exceptions=False)
    return result.output


def test_the_board_a_process_and_a_what_if(database, database_url):
    slow = case("other\x1b[2J", at(11, "00:00"))
    load_three_chains(
        database, case("extract", at(11, "01:00"), 10, "error"), nightly("other\x1b[2J", "00:00", 5), slow
    )
    tick(database, at(11, "01:20"))

    board = status(database_url)
    assert "1 blocked, 1 running, 2 blocked upstream" in board
    assert board.index("\nextract") < board.index("\nother") < board.index("    ! ") < board.index("\nreport")
    assert "\x1b" not in board
    assert max(map(len, board.splitlines())) <= 100
    as_json = json.loads(status(database_url, "--json"))
    assert as_json["cases"][1]["flags"]
    assert as_json["runs"][1]["waiting_on"] == "extract 0311-0100"

    explained = status(database_url, "report")
    assert "10 on time" in explained
    assert "waits for transform, and so for extract, which is blocked" in explained

    supposed = status(database_url, "report", "--what-if", "extract=+2h")
    assert "extract is restarted in 120 min" in supposed
    assert supposed.rstrip().endswith(">99%")


def test_steps_have_etas_and_learned_parents_are_marked(database, database_url):
    load_log(database, HISTORY, [row for row in BAD_NIGHT if row[3] < at(21, "02:00")])
    declare(database)
    tick(database, at(21, "02:35"))

    steps = [line.split() for line in status(database_url, "extract").splitlines() if line.startswith("* write")]
    tonight, tomorrow = ([*step[2:4], *step[-2:]] for step in steps)
    assert (tonight, tomorrow[:3]) == (["waiting", "100%", "02:30", "late"], ["waiting", "100%", "02:30"])
    assert "Waits for: extract (learned from 20 runs)\nIs awaited by: mail\n" in status(database_url, "report")
    assert "step with a deadline" in status(database_url)
    board = json.loads(status(database_url, "--json"))
    assert (board["cases"][0]["standing"], board["steps"][0]["miss_probability"]) == ("late", 1)


def test_status_imports_nothing_heavy(database, database_url):
    load_three_chains(database, case("extract", at(11, "01:00")))
    tick(database, at(11, "01:20"))
    code = """import sys
from dbml.cli.app import app
for words in [], ["report"]:
    app(["status", *words, "--db", sys.argv[1]], standalone_mode=False)
print(*sys.modules)"""
    run = subprocess.run([sys.executable, "-c", code, database_url], capture_output=True, text=True, check=True)
    modules = run.stdout.splitlines()[-1].split()
    assert not {"numpy", "pandas", "pyarrow", "apprise"} & set(modules)
