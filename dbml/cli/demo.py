"""The demo command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl
from dbml.cli.output import print_json, say, warn
from dbml.cli.serve import DEFAULT_PORT, LOOPBACK, Port

if TYPE_CHECKING:
    from dbml.database.connection import Database

QUERIES = (
    "select process, eta_at, miss_probability, waiting_on from dbml_forecast order by eta_at limit 20",
    "select outcome, count(*) from dbml_runs group by outcome",
    "select process, state, eta_low_at, eta_high_at, reason from dbml_predictions",
    "select process, case_id, kind, reason from dbml_anomalies order by flagged_at desc limit 10",
    "select process, weekday, mean_seconds, usual_high_seconds from dbml_weekday_stats limit 7",
)


def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Play the night forward on a web page. It needs the web extra.")
    ] = False,
    port: Port = DEFAULT_PORT,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Go from nothing to a board of scored cases, on simulated chains, in dbml-demo.db.

    It ignores DBML_URL and dbml.toml, and takes --db only for a database that holds no log.
    """
    from dbml.cli.board import print_board
    from dbml.demo import DEMO_FILE, build_demo

    if serve:
        _serve_demo(db, config, port)
        return
    with _open_empty(db, config) as database:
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
    say("  dbml demo --serve")
    say("Queries to try:" if db else f"Queries to try, as in `sqlite3 -box {DEMO_FILE}`:")
    for query in QUERIES:
        say(f"  {query};")


def _open_empty(db: str | None, config: Path | None) -> Database:
    from dbml.database.connection import Database
    from dbml.demo import DEMO_FILE, remove_earlier_demo
    from dbml.settings import Settings, read_settings

    if db is None:
        remove_earlier_demo()
    return Database(db or f"sqlite:///{DEMO_FILE}", read_settings(config) if config else Settings())


def _serve_demo(db: str | None, config: Path | None, port: int) -> None:
    from threading import Event, Thread

    from dbml.demo import PLAY_FROM, add_fleet, build_demo, play_night
    from dbml.structure.training import train_next_steps
    from dbml.web.server import Server

    server, stop = Server(LOOPBACK, port), Event()
    with server.socket, _open_empty(db, config) as database:
        build_demo(database, warn, PLAY_FROM)
        warn(f"Open {server.url} to watch the simulated night, a minute every two seconds or so. Ctrl-C ends it.")

        def play() -> None:
            # These take about as long as opening a browser, so the night starts when somebody is watching.
            for prepare in (add_fleet, train_next_steps):
                if not stop.is_set():
                    prepare(database, PLAY_FROM)
            play_night(database, PLAY_FROM, stop)

        player = Thread(target=play, daemon=True)
        player.start()
        try:
            server.serve(database, is_simulated=True)
        finally:
            stop.set()
            player.join()
