"""A zone that is given after the first load."""

import pytest

from dbml.errors import DbmlError
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.sources.test_load import select

SYDNEY = LoadOptions(timezone="Australia/Sydney")


@pytest.fixture
def logs(tmp_path):
    paths = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"]
    for day, path in enumerate(paths, 2):
        path.write_text(f"process,start,end,status\nbackup,2025-06-0{day} 06:00,2025-06-0{day} 06:25,success\n")
    return paths


def zone(database):
    return select(database, "select timezone from dbml_status")[0][0]


def test_loading_again_with_the_zone_moves_the_database_and_its_schedules(database, logs, tmp_path):
    (tmp_path / "plan.csv").write_text("process,calendar,deadline\nbackup,0 6 * * *,07:00\n")
    load_files(database, logs[:1])
    load_files(database, [tmp_path / "plan.csv"], LoadOptions("schedules"))
    load_files(database, logs[:1], SYDNEY)
    assert zone(database) == "Australia/Sydney"
    assert select(database, "select weekday from dbml_weekday_stats") == [(1,)]
    ((day, scheduled_at, outcome),) = select(
        database, "select business_date, scheduled_at, outcome from dbml_runs where case_id is not null"
    )
    assert (str(day), str(scheduled_at)[8:13].replace("T", " "), outcome) == ("2025-06-02", "01 20", "on_time")


def test_the_zone_moves_only_with_every_log_that_assumed_it(database, logs):
    load_files(database, logs)
    with pytest.raises(DbmlError, match=r"read in it too: tuesday\.csv.*dbml\.toml"):
        load_files(database, logs[:1], SYDNEY)
    assert zone(database) == "UTC"
    load_files(database, logs, SYDNEY)
    assert zone(database) == "Australia/Sydney"


def test_a_new_log_from_elsewhere_leaves_the_zone(database, logs):
    load_files(database, logs[:1])
    assert "stay in the database's zone, UTC" in " ".join(load_files(database, logs[1:], SYDNEY).notes)
    assert zone(database) == "UTC"


@pytest.mark.parametrize("given", ["UTC", "Europe/Rome"])
def test_a_zone_that_was_given_stays(database, logs, given):
    load_files(database, logs[:1], LoadOptions(timezone=given))
    load_files(database, logs[1:])
    load_files(database, logs[1:], SYDNEY)
    assert zone(database) == given


def test_a_time_that_the_assumed_zone_skips_shows_that_it_is_the_wrong_one(database, logs):
    load_files(database, logs[:1], SYDNEY)
    logs[1].write_text("process,start,end\nbackup,2025-10-05 02:30,2025-10-05 02:40\n")
    with pytest.raises(DbmlError, match=r"clocks skip in Australia/Sydney.*--timezone"):
        load_files(database, logs[1:])
    assert load_files(database, logs[1:], SYDNEY).case_count == 1
