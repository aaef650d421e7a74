from datetime import timedelta
from queue import SimpleQueue
from threading import Event

import httpx

from dbml import demo
from dbml.database.connection import Database
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from dbml.web.app import create_app
from tests.support.nights import select
from tests.support.web import serving


def test_the_played_night_has_a_chain_fail_and_its_dependants_go_late(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "PLAY_STEP", timedelta(minutes=8))
    with Database(f"sqlite:///{demo.DEMO_FILE}") as database:
        load_table(database, demo.ESTATE.events(demo.PLAY_FROM - timedelta(days=1), demo.PLAY_FROM), demo.SOURCE_NAME)
        for kind in ("schedules", "dependencies"):
            load_table(database, getattr(demo.ESTATE, kind)(), f"{demo.SOURCE_NAME} {kind}", LoadOptions(kind=kind))
        assert select(
            database, "select * from dbml_cases where process = 'invoices_staging_5' and state = 'blocked'"
        ).empty

        demo.play_night(database, demo.PLAY_FROM, Event(), 0, until=demo.PLAY_FROM + timedelta(minutes=32))

        board = select(database, "select * from dbml_board where is_next = 1").set_index("process")
    assert board.loc["invoices_staging_5", "state"] == "blocked"
    assert "late" in set(board.loc[board["cause_process"] == "invoices_staging_5", "trouble"])
    demo.remove_earlier_demo()
    assert not demo.DEMO_FILE.exists()


def test_a_player_that_dies_says_so_on_the_terminal_and_the_page(database, monkeypatch):
    def fail(*_, **__):
        raise ImportError("no such library")

    for part in ("add_fleet", "train_next_steps", "play_night"):
        monkeypatch.setattr(demo, part, fail)
    said = SimpleQueue()

    with demo.playing(database, said.put) as problems, serving(create_app(database, demo_problems=problems)) as url:
        lines = [said.get(timeout=60) for _ in range(3)]
        status = httpx.get(f"{url}/api/status", trust_env=False, timeout=60).json()

    assert lines[-1].startswith("The simulated night has stopped. ImportError: no such library")
    assert [job["problem"] for job in status["troubled_jobs"]] == lines
