import shlex

import pytest

from dbml.errors import DbmlError
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions

STEPS = "kette,lauf,schritt,eingereiht,von,bis,zustand\n" + "".join(
    f"{chain},{chain[0]}{day},{step},{date} 00:00,{date} 0{hour}:00,{date} 0{hour}:30,OK\n"
    for day in range(1, 5)
    for date in [f"2024-03-0{day}"]
    for chain in ("lager", "kasse")
    for hour, step in enumerate(("holen", "rechnen", "senden"), 1)
)
GUESS = {"started_at": "von", "ended_at": "bis", "case_id": "lauf", "activity": "schritt", "process": "kette"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "my log.csv").write_text(STEPS)
    return tmp_path / "my log.csv"


def test_a_dry_run_shows_the_guess(database, path):
    (source,) = load_files(database, [path], dry_run=True).sources
    assert source.fields == GUESS | {"status": "zustand"}
    assert "guessed from their values" in " ".join(source.notes)


def test_a_load_prints_the_command_to_try(database, path):
    with pytest.raises(DbmlError) as refusal:
        load_files(database, [path], LoadOptions(closed=True))
    maps = [word for pair in GUESS.items() for word in ("--map", "=".join(pair))]
    assert shlex.split(str(refusal.value).partition("try: ")[2]) == [
        "dbml",
        "load",
        str(path),
        *maps,
        "--closed",
        "--dry-run",
    ]


def test_a_short_file_with_no_usable_row_is_refused(database, path):
    path.write_text("case_id,occurred_at\n1,soon\n")
    with pytest.raises(DbmlError, match="no row can be used"):
        load_files(database, [path])
