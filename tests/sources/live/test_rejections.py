"""What reports show of a row that was rejected."""

from datetime import UTC, datetime, timedelta

import pytest

from dbml.monitoring.tick import score
from dbml.sources.live.registry import detach
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.support.live import at, query

LOG = "create table log (run_id text, iban text, started_at timestamptz, ended_at timestamptz, status text)"
SHOWN = "select reason, raw_text, process, case_id from dbml_rejected_events order by position"


def test_an_attached_row_shows_only_its_mapped_columns_and_is_kept_whole(source):
    source.run(LOG)
    source.insert("log", ("s1", "XX01", at(0), at(1), "ok"), ("s2", "XX02", at(2), at(3), "GUASTO"))
    source.attach()
    ((reason, text, *names),) = source.query(SHOWN)
    assert (reason, names) == ("unknown status", ["log", "s2"])
    assert text.startswith("s2,2024-03-04")
    assert text.endswith(",GUASTO")
    assert "XX02" in source.query("select raw_text from dbml_rejections")[0][0]


@pytest.mark.parametrize(("kind", "names"), [("events", ("log", "b")), ("measures", (None, None))])
def test_a_loaded_row_shows_only_its_mapped_columns_and_is_kept_whole(database, tmp_path, kind, names):
    path = tmp_path / "log.csv"
    field = "case_id" if kind == "events" else "entity"
    path.write_text(f"{field},iban,occurred_at\na,XX01,{at(0)}\nb,XX02,soon\nc,XX03,{at(1)},extra,cells\n")
    load_files(database, [path], LoadOptions(kind))
    assert query(database, SHOWN) == [("unreadable time", "b,soon", *names), ("malformed row", None, None, None)]
    assert all("XX0" in text for (text,) in query(database, "select raw_text from dbml_rejections"))


def test_health_says_that_rows_are_rejected_until_their_status_is_known(local):
    local.run_script("unknown_status.sql")
    local.attach("stock_log", timezone="UTC")
    score(local.database, datetime(2025, 4, 8, 22, tzinfo=UTC))
    local.sync(datetime.now(UTC) + timedelta(days=9))
    assert "unknown status" in local.health()["attach/stock_log/rejected"]
    local.attach("stock_log", timezone="UTC", statuses={"GUASTO": "error"})
    assert local.health() == {}


def test_health_says_so_for_a_day_of_any_row_that_is_rejected_later(source):
    source.run(LOG)
    source.insert("log", ("s1", "", at(0), at(1), "ok"))
    source.attach()
    assert source.health() == {}
    source.insert("log", ("s1", "", at(9), at(3), "ok"))
    source.sync()
    assert "ends before it starts" in source.health()["attach/log/rejected"]
    source.sync(datetime.now(UTC) + timedelta(hours=25))
    assert source.health() == {}
    source.insert("log", ("s2", "", at(2), at(3), "GUASTO"))
    source.sync()
    assert list(source.health()) == ["attach/log/rejected"]
    detach(source.database, "log")
    assert source.health() == {}
