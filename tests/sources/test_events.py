"""Columns, statuses and the two shapes of a log."""

import pyarrow as pa
import pytest

from dbml.errors import DbmlError
from dbml.sources.columns import match_event_columns
from dbml.sources.numbers import read_counts
from tests.sources.reading import read

START, END = "2024-03-04 03:00", "2024-03-04 03:10"
STEPS = "case_id,activity,started_at,ended_at,status\n"


@pytest.mark.parametrize(
    ("names", "mapped", "fields"),
    [
        ("Run ID,Job,Timestamp,Status", {}, "case_id activity occurred_at event_type"),
        ("dag_id,run_id,task_id,start_date,end_date,state", {}, "process case_id activity started_at ended_at status"),
        ("case:concept:name,start_timestamp,time:timestamp", {}, "case_id started_at ended_at"),
        ("case_id,occurred_at,started_at", {}, "case_id occurred_at"),
        ("ID,Start Time (UTC)", {"case_id": "id"}, "case_id started_at"),
        ("case_id,t,status", {"occurred_at": "t", "event_type": ""}, "case_id occurred_at"),
    ],
)
def test_columns_are_found_by_their_usual_names(names, mapped, fields):
    names = names.split(",")
    assert match_event_columns(names, mapped).described() == dict(zip(fields.split(), names, strict=False))


@pytest.mark.parametrize(
    ("names", "mapped", "message"),
    [
        ("case_id,job,began,done", {}, "both a start and an end, map started_at and ended_at"),
        ("case_id,job,dt_mod", {}, r"no column for occurred_at \(found: case_id, job, dt_mod\).*--map occurred_at="),
        ("case_id,occurred_at,job,step", {}, "activity could be job or step.*--map activity="),
        ("case_id,occurred_at", {"activity": "jbo"}, "activity=jbo matches no single column"),
        ("case_id,occurred_at", {"when": "occurred_at"}, "when, which is not a field"),
    ],
)
def test_a_missing_or_doubtful_column_stops(names, mapped, message):
    with pytest.raises(DbmlError, match=message):
        match_event_columns(names.split(","), mapped)


def test_status_spellings(tmp_path):
    spellings = {"Success": "complete", "ERR": "error", "WAR": "warning", "failed": "error", "Timed out": "error"}
    spellings |= {"canceled": "cancelled", "skipped": "progress", "RUNNING": "start", "": "complete", "KO": "error"}
    rows = "".join(f"1,{START},{spelling}\n" for spelling in spellings)
    result = read(tmp_path, "case_id,occurred_at,event_type\n" + rows, event_types={"ko": "failed"})
    assert result.column("event_type") == list(spellings.values())


@pytest.mark.parametrize(
    ("column", "second", "types"),
    [
        ("event", "failed", ["start", "error"]),
        ("Job Status", "failed", ["start", "error"]),
        ("event", "approve", ["complete", "complete"]),
    ],
)
def test_a_failure_under_another_usual_header_is_no_success(tmp_path, column, second, types):
    result = read(tmp_path, f"case_id,occurred_at,{column}\n1,{START},start\n1,{END},{second}\n")
    assert result.column("event_type") == types


def test_the_config_must_map_to_a_meaning(tmp_path):
    with pytest.raises(DbmlError, match="event_types maps 'KO' to 'bad'"):
        read(tmp_path, STEPS, event_types={"KO": "bad"})


@pytest.mark.parametrize(
    ("row", "timeline"),
    [
        (f"{START},{END},success", "03:00 start, 03:10 complete"),
        (f"{START},{END},", "03:00 start, 03:10 complete"),
        (f"{START},{END},WAR", "03:00 start, 03:10 warning, 03:10 complete"),
        (f"{START},{END},cancelled", "03:00 start, 03:10 cancelled"),
        (f"{START},{END},case_failed", "03:00 start, 03:10 error, 03:10 case_failed"),
        (f"{START},{END},skipped", "03:10 progress"),
        (f"{START},{END},running", "03:00 start, 03:10 progress"),
        (f"{START},,running", "03:00 start"),
        (f"{START},NULL,", "03:00 start"),
        (f"{START},,failed", "03:00 start, 03:00 error"),
        (f",{END},success", "03:10 complete"),
    ],
)
def test_a_step_row_gives_its_events(tmp_path, row, timeline):
    assert ", ".join(map(" ".join, read(tmp_path, f"{STEPS}1,a,{row}\n").timeline)) == timeline


def test_what_is_known_at_the_end_rides_on_the_end(tmp_path):
    start, end = read(tmp_path, f"case_id,started_at,ended_at,row_count,detail\n1,{START},{END},5,slow\n").events
    assert (start["row_count"], start["attributes"], start["fingerprint"]) == (None, None, 0)
    assert (end["row_count"], end["attributes"]) == (5, '{"detail":"slow"}')


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (f',"a, b",{START},{END},ok', "missing id"),
        (f"1,a,soon,{END},ok", "unreadable time"),
        (f"1,a,{START},later,ok", "unreadable time"),
        ("1,a,,,queued", "missing time"),
        (f"1,a,{START},,ok", "missing time"),
        (f"1,a,{END},{START},ok", "ends before it starts"),
        (f"1,a,{START},{END},KO", "unknown status"),
        (f"1,a,b,{START},{END},ok", "malformed row"),
    ],
)
def test_a_rejected_row_keeps_its_reason_and_text(tmp_path, row, reason):
    result = read(tmp_path, f"{STEPS}{row}\n2,a,{START},{END},ok\n")
    assert result.rejections == [(2, reason, row)]
    assert set(result.column("case_id")) == {"2"}


def test_with_no_case_id_each_row_is_a_whole_case_of_its_job(tmp_path):
    rows = [f"backup,{START},{END},ok", f"backup,{START},{END},ok", f"backup,{START},{END},failed", f"sync,{START},,"]
    result = read(tmp_path, "\n".join(["job,started_at,ended_at,status", *rows]))
    last_events = {(event["process"], event["case_id"]): event["event_type"] for event in result.events}
    assert last_events == {
        ("backup", "2024-03-04T03:00:00Z"): "case_end",
        ("backup", "2024-03-04T03:00:00Z #2"): "case_failed",
        ("sync", "2024-03-04T03:00:00Z"): "start",
    }
    assert "each row is a whole case" in result.notes


@pytest.mark.parametrize(
    ("texts", "decimal", "counts"),
    [
        (["1200", "1,200", "1.200", "1 200", "1200.0", "1,200.00", "1.2e3"], None, [1200] * 7),
        (["1.200.000", "1 200 000", "1'200'000", "1.200.000,00"], None, [1_200_000] * 4),
        (["1,000", "500"], None, [1000, 500]),
        (["1.000", "1200.000"], None, [1, 1200]),
        (["1.000"], ",", [1000]),
        (["1.000"], ".", [1]),
        (["1.5", "-1", "many", "9" * 19, None], None, [None] * 5),
    ],
)
def test_row_counts(texts, decimal, counts):
    assert read_counts(pa.array(texts), decimal).to_pylist() == counts


def test_a_row_count_that_could_be_either_stops():
    with pytest.raises(DbmlError, match=r"1 or 1000.*--decimal"):
        read_counts(pa.array(["1.000", "25.000"]), None)


def test_an_odd_row_count_loses_neither_the_event_nor_the_cell(tmp_path):
    result = read(tmp_path, f"case_id,occurred_at,row_count\n1,{START},about 5\n")
    assert result.column("attributes") == ['{"row_count_text":"about 5"}']
    assert "not whole numbers" in result.notes
