"""Prints the demo's board, and what to try next."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dbml.cli.board import print_board
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.monitoring.board import Board

QUERIES = (
    "select process, eta_at, miss_probability, waiting_on from dbml_forecast order by eta_at limit 20",
    "select outcome, count(*) from dbml_runs group by outcome",
    "select process, state, eta_low_at, eta_high_at, reason from dbml_predictions",
    "select process, case_id, kind, reason from dbml_anomalies order by flagged_at desc limit 10",
    "select process, weekday, mean_seconds, usual_high_seconds from dbml_weekday_stats limit 7",
)


def print_demo(board: Board, serve: bool, db: str | None) -> None:
    from dbml.demo import DEMO_FILE

    if serve:
        return
    say()
    # By the wall clock, a simulated night is long past.
    print_board(replace(board, notes=[note for note in board.notes if "stale" not in note]))
    # The URL may hold a password, so the user is left to fill it in.
    target = "--db URL" if db else f"--db sqlite:///{DEMO_FILE}"
    say(f"\nAll of it is simulated, and lives in {'that database' if db else DEMO_FILE}. Commands to try:")
    if held_up := [run for run in board.runs if run.state == "blocked_upstream"]:
        say(f"  dbml status {held_up[-1].process} {target}")
        say(f"  dbml status --what-if {held_up[-1].waiting_on_process}=+3h {target}")
    say("  dbml demo --serve")
    say("Queries to try:" if db else f"Queries to try, as in `sqlite3 -box {DEMO_FILE}`:")
    for query in QUERIES:
        say(f"  {query};")
