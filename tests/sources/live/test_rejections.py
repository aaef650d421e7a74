"""What the readers of reports see of a row that was rejected."""

import pytest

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
