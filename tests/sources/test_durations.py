"""Step rows that give a length in place of a start or an end."""

from datetime import datetime, time, timedelta

import pandas as pd
import pyarrow as pa
import pytest

from dbml.errors import DbmlError
from dbml.sources.files.text import as_text
from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions
from tests.sources.reading import read
from tests.sources.test_files import as_csv, as_workbook
from tests.sources.test_load import select

START = "2025-07-01 23:00"


def log(header, *cells, **dialect):
    return as_csv([["case_id", "start_time", header], *([n, START, cell] for n, cell in enumerate(cells))], **dialect)


def seconds(result):
    assert result.rejections == []
    times = result.column("occurred_ms")
    return [(end - start) / 1000 for start, end in zip(times[::2], times[1::2], strict=True)]


@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [
        *[(header, "1260", 1260) for header in ("duration_seconds", "Duration (s)", "elapsedSecs", "DURATIONSEC")],
        *[("Duration (min)", "7.5", 450), ("elapsed_ms", "1,500", 1.5), ("runtime in hours", "0.5", 1800)],
        *[("Elapsed", "03:07:13", 11233), ("Elapsed", "1-02:00:03", 93603), ("duration", "26:00:00.5", 93600.5)],
        *[
            ("RUN_DURATION", "+001 00:01:14", 86474),
            ("duration", "1.00:00:01", 86401),
            ("took", "1 day, 0:00:01", 86401),
        ],
        ("wall time", "1:00:00:01", 86401),
        *[("duration", "PT1M3S", 63), ("duration", "P1DT1.5H", 91800), ("duration", "P0DT0H21M0S", 1260)],
        *[("duration", "1m 3s", 63), ("duration", "1h30m", 5400), ("duration", "2 hrs, 5 mins", 7500)],
        *[("duration", "350ms", 0.35), ("duration", "1,5 h", 5400), ("duration_seconds", "2m", 120)],
        *[("Duration (hh:mm)", "1:30", 5400), ("Duration (mm:ss)", "1:30.5", 90.5), ("duration", "0", 0)],
    ],
)
def test_usual_spellings(tmp_path, header, cell, expected):
    assert seconds(read(tmp_path, log(header, cell))) == [expected]


@pytest.mark.parametrize("cell", ["soon", "P1M", "1h 30", "3 months", "1e30", "1,200 ms", "10:75:00"])
def test_what_is_no_duration_rejects_its_row(tmp_path, cell):
    assert [row[1] for row in read(tmp_path, log("duration_s", cell)).rejections] == ["unreadable time"]


@pytest.mark.parametrize(("cell", "expected"), [("21", 1260), ("21:30", 1290)])
def test_a_unit_is_never_guessed(tmp_path, cell, expected):
    with pytest.raises(DbmlError, match=f"{cell} in duration has no unit.*--map 'duration=duration:"):
        read(tmp_path, log("duration", "5m", cell))
    result = read(tmp_path, None, columns={"duration": "duration:minutes"})
    assert seconds(result) == [300, expected]
    assert seconds(read(tmp_path, None, columns=result.fields)) == [300, expected]


def test_a_mark_before_three_digits_must_be_shown_or_named(tmp_path):
    assert seconds(read(tmp_path, log("seconds", "1,260", "2,5", delimiter=";"))) == [1.26, 2.5]
    assert seconds(read(tmp_path, log("seconds", "1,260", "2,5"))) == [1.26, 2.5]
    with pytest.raises(DbmlError, match=r"1\.260 could.*--decimal"):
        read(tmp_path, log("seconds", "1.260", delimiter=";"))
    assert seconds(read(tmp_path, None, decimal=",")) == [1260]


def test_an_end_and_a_duration_give_the_start(tmp_path):
    result = read(tmp_path, f"case_id,finished_at,elapsed\n1,{START},20m\n")
    assert result.timeline == [("22:40", "start"), ("23:00", "complete")]


def test_beside_a_start_and_an_end_a_duration_is_an_attribute(tmp_path):
    result = read(tmp_path, f"case_id,start,end,duration\n1,{START},2025-07-01 23:01,7\n")
    assert (seconds(result), result.events[1]["attributes"]) == ([60], '{"duration":"7"}')


def test_a_step_with_no_duration_yet_is_running(tmp_path):
    assert read(tmp_path, log("duration", "NULL")).timeline == [("23:00", "start")]


def test_typed_intervals(tmp_path):
    lengths = [timedelta(minutes=21), timedelta(hours=26, milliseconds=500)]
    frame = pd.DataFrame({"case_id": [1, 2], "start": datetime.fromisoformat(START), "duration": lengths})
    book = as_workbook(Runs=[list(frame), [1, START, time(0, 21)], [2, START, lengths[1]]])
    assert seconds(read(tmp_path, frame.to_parquet(), "log.parquet")) == [1260, 93600.5]
    assert seconds(read(tmp_path, book, "log.xlsx")) == [1260, 93600.5]
    assert as_text(pa.array([pa.MonthDayNano([0, 1, 10**9])])).to_pylist() == ["1 day, 0:00:01"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (log("durata", "1260"), r"no column is ended_at or duration.*durata"),
        (log("fine", "2025-07-01 23:10"), r"no column is ended_at or duration.*fine"),
        (f"job,start_time,status\nsync,{START},ok\n", "no column is ended_at or duration"),
        (f"job,start_date,end_date,elapsed\nsync,{START},{START},5m\n", "every step ends as it starts"),
        (f"run_id,timestamp,duration_s\n1,{START},60\n", "timestamp could be its start or its end"),
    ],
)
def test_a_log_that_would_lose_its_lengths_is_refused(tmp_path, content, message):
    with pytest.raises(DbmlError, match=message):
        read(tmp_path, content)


def test_runs_take_their_durations(database, tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text(f"process,start_time,duration_seconds,status\nreindex,{START},1260,success\n")
    load_files(database, [path], LoadOptions(closed=True))
    load_table(database, pd.DataFrame({"start": [START], "duration": [pd.Timedelta("23m")]}), "sync")
    assert select(database, "select net_seconds, excluded_reason from dbml_cases") == [(1260, None), (1380, None)]
