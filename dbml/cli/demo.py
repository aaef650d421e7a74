"""The demo command."""

from dataclasses import replace

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl
from dbml.cli.output import print_json, say, warn

QUERIES = (
    "select process, eta_at, miss_probability, waiting_on from dbml_forecast order by eta_at limit 20",
    "select outcome, count(*) from dbml_runs group by outcome",
    "select process, state, eta_low_at, eta_high_at, reason from dbml_predictions",
    "select process, case_id, kind, reason from dbml_anomalies order by flagged_at desc limit 10",
    "select process, weekday, mean_seconds, usual_high_seconds from dbml_weekday_stats limit 7",
)


def demo(db: DatabaseUrl = None, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Go from nothing to a board of scored cases, on simulated chains, in dbml-demo.db.

    It ignores DBML_URL and dbml.toml, and takes --db only for a database that holds no log.
    """
    from dbml.cli.board import print_board
    from dbml.database.connection import Database
    from dbml.demo import DEMO_FILE, build_demo, remove_earlier_demo
    from dbml.settings import Settings, read_settings

    if db is None:
        remove_earlier_demo()
    with Database(db or f"sqlite:///{DEMO_FILE}", read_settings(config) if config else Settings()) as database:
        board = build_demo(database, report=warn if as_json else say)
    if as_json:
        print_json(board)
        return
    say()
    print_board(replace(board, notes=[]))
    # The URL may hold a password, so the user is left to fill it in.
    target = "--db URL" if db else f"--db sqlite:///{DEMO_FILE}"
    say(f"\nAll of it is simulated, and lives in {database.name}. Commands to try:")
    if held_up := [run for run in board.runs if run.state == "blocked_upstream"]:
        say(f"  dbml status {held_up[-1].process} {target}")
        say(f"  dbml status --what-if {held_up[-1].waiting_on_process}=+3h {target}")
    say("Queries to try:" if db else f"Queries to try, as in `sqlite3 -box {DEMO_FILE}`:")
    for query in QUERIES:
        say(f"  {query};")
