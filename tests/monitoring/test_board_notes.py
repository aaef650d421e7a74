from dbml.monitoring.board import read_board
from tests.support.logs import load, run


def test_an_old_log_ends_on_its_local_date(database):
    load(database, run("late", 23 * 60 + 30, {"a": 10}), timezone="Europe/Rome")

    assert read_board(database).notes[0].startswith("The log ends on 2024-03-05,")
