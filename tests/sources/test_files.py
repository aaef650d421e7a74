"""Files as people save them give the same events as the clean file."""

import bz2
import csv
import gzip
import io
import json
import lzma
from compression import zstd
from datetime import UTC, date, datetime, time

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbml.errors import DbmlError
from tests.sources.reading import read

HEADER = ["process", "case_id", "activity", "occurred_at", "event_type", "row_count", "cost"]
ROWS = [
    ["ventes", "007", "Prüfung, größe", "2024-03-14 03:00:00", "start", "", ""],
    ["ventes", "007", "Prüfung, größe", "2024-03-14 03:10:00", "complete", "1200", "1234.5"],
    ["ventes", "NA", "café", "2024-03-15 03:00:00", "error", "7", "0.25"],
    ["ventes", "12345678901234567890", "café", "2024-03-16 03:00:00", "complete", "", ""],
]
RECORDS = [{name: cell for name, cell in zip(HEADER, row, strict=True) if cell} for row in ROWS]
SHORT = "case_id,occurred_at,note\n"


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def typed_frame():
    frame = pd.DataFrame(RECORDS, columns=HEADER).astype({"row_count": float, "cost": float, "activity": "category"})
    return frame.assign(occurred_at=pd.to_datetime(frame["occurred_at"], utc=True).dt.tz_convert("Asia/Kolkata"))


CLEAN = as_csv([HEADER, *ROWS])
EUROPEAN = as_csv([HEADER, *ROWS], delimiter=";").replace("1200;1234.5", "1.200;1.234,5").replace("0.25", "0,25")
TYPED_ROWS = [
    [*row[:3], datetime.fromisoformat(row[3]), row[4], *(float(n) if n else None for n in row[5:])] for row in ROWS
]
VARIANTS = {
    "semicolons.csv": EUROPEAN,
    "sep-line.csv": "sep=;\n" + EUROPEAN,
    "tabs.txt": as_csv([HEADER, *ROWS], delimiter="\t").replace("0.25", "0,25"),
    "bars.csv": as_csv([HEADER, *ROWS], delimiter="|"),
    "thousands.csv": CLEAN.replace("1200,1234.5", '"1,200","1,234.5"'),
    "counts-with-a-point.csv": CLEAN.replace("1200", "1200.0").replace("complete,,", "complete,NULL,"),
    "quoted.csv": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "spaces.csv": "\n".join(", ".join(f'"{cell}"' if " " in cell else cell for cell in row) for row in [HEADER, *ROWS]),
    "byte-order-mark.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16.csv": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "split-accents.csv": CLEAN.replace("é", "e\u0301").replace(" größe", "\xa0größe"),
    "headers.csv": as_csv(
        [["PROCESS", " Case ID ", "Activity", "occurredAt", "Event-Type", "Row Count", "COST"], *ROWS]
    ),
    "xes-names.csv": as_csv(
        [["process", "case:concept:name", "concept:name", "time:timestamp", "lifecycle:transition", *HEADER[5:]], *ROWS]
    ),
    "blank-rows.csv": as_csv([HEADER, ROWS[0], [], [" "], [""] * 7, *ROWS[1:], [], []]),
    "title.csv": "Nightly runs, March\n# exported today\n\n" + CLEAN,
    "trailing-separators.csv": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "short-rows.csv": CLEAN.replace(",,\n", "\n"),
    "log.CSV.GZ": gzip.compress(CLEAN.encode()),
    "log.csv.bz2": bz2.compress(CLEAN.encode(), 5),
    "log.csv.xz": lzma.compress(CLEAN.encode()),
    "log.csv.zst": zstd.compress(CLEAN.encode()),
    "unpacked already.csv.gz": CLEAN.encode(),
    "log.jsonl": "\n\n".join(map(json.dumps, RECORDS)).replace('"12345678901234567890"', "12345678901234567890"),
    "log.json": json.dumps(RECORDS, indent=2),
    "log.parquet": typed_frame().to_parquet(),
    "log.xlsx": as_workbook(Notes=[["Read me"]], Runs=[["Nightly runs"], [], HEADER, *TYPED_ROWS]),
    "misnamed.xls": CLEAN,
}


def test_the_clean_file_keeps_ids_as_typed(tmp_path):
    clean = read(tmp_path, CLEAN)
    assert clean.column("case_id") == ["007", "007", "NA", "12345678901234567890"]
    assert clean.events[1] == {
        "position": 3,
        "process": "ventes",
        "case_id": "007",
        "activity": "Prüfung, größe",
        "occurred_ms": datetime(2024, 3, 14, 3, 10, tzinfo=UTC).timestamp() * 1000,
        "event_type": "complete",
        "row_count": 1200,
        "attributes": '{"cost":"1234.5"}',
        # Fingerprints are stored, so a change would stop new rows from matching old ones.
        "fingerprint": 2063769515027844170,
    }


@pytest.mark.parametrize("name", VARIANTS)
def test_an_everyday_variant_gives_the_same_events(tmp_path, name):
    variant = read(tmp_path, VARIANTS[name], name)
    assert variant.content == read(tmp_path, CLEAN).content
    assert variant.rejections == []


@pytest.mark.parametrize("name", ["log.parquet", "log.xlsx", "log.jsonl"])
def test_other_formats_may_be_gzipped(tmp_path, name):
    content = VARIANTS[name] if isinstance(VARIANTS[name], bytes) else VARIANTS[name].encode()
    assert read(tmp_path, gzip.compress(content), name + ".gz").content == read(tmp_path, CLEAN).content


def test_the_first_accent_may_come_late_in_a_large_file(tmp_path):
    content = SHORT + f"1,2024-03-04,{'x' * 200}\n" * 12_000 + "2,2024-03-04,crème brûlée\n"
    assert read(tmp_path, content.encode("cp1252")).events[-1]["attributes"] == '{"note":"crème brûlée"}'


def test_an_encoding_can_be_named(tmp_path):
    content = (SHORT + "é,2024-03-04,\n").encode("cp850")
    assert read(tmp_path, content, encoding="cp850").column("case_id") == ["é"]
    with pytest.raises(DbmlError, match="--encoding"):
        read(tmp_path, content, encoding="utf-8")


def test_positions_are_spreadsheet_rows_across_batches(tmp_path):
    rows = [f"{n},2024-03-04,{'x' * 300}" + (",extra" if n % 1000 == 0 else "") for n in range(4, 40_004)]
    result = read(tmp_path, "Title\n\n" + SHORT + "\n".join(rows) + "\n")
    assert result.column("position") == [int(case_id) for case_id in result.column("case_id")]
    assert [row[:2] for row in result.rejections] == [(n, "malformed row") for n in range(1000, 40_001, 1000)]


def test_a_last_row_that_was_cut_off_is_rejected(tmp_path):
    result = read(tmp_path, SHORT + "1,2024-03-04 03:00:00,a\n2,2024-03-04 03")
    assert result.rejections == [(3, "malformed row", "2,2024-03-04 03")]


def test_a_broken_json_line_is_rejected_alone(tmp_path):
    result = read(tmp_path, json.dumps(RECORDS[0]) + '\n{"case_id": 1,\n[1]\n', "log.jsonl")
    assert len(result.events) == 1
    assert result.rejections == [(2, "malformed row", '{"case_id": 1,'), (3, "malformed row", "[1]")]


def test_half_an_emoji_in_json_does_not_stop_the_load(tmp_path):
    line = json.dumps({**RECORDS[0], "note": "cut \ud83d"})
    assert read(tmp_path, line, "log.jsonl").column("attributes") == ['{"note":"cut ?"}']


def test_a_json_key_may_first_appear_late(tmp_path):
    lines = ['{"case_id": 1, "started_at": "2024-03-04"}'] * 20_001
    lines.append('{"case_id": 2, "started_at": "2024-03-04", "ended_at": "2024-03-05", "tags": ["a"]}')
    last = read(tmp_path, "\n".join(lines), "log.jsonl").events[-1]
    assert (last["event_type"], json.loads(last["attributes"])) == ("complete", {"tags": '["a"]'})


def test_a_date_and_a_time_in_two_columns(tmp_path):
    book = as_workbook(Runs=[["Case", "Date", "Time"], [7, date(2024, 3, 4), time(3, 10)]])
    assert read(tmp_path, book, "log.xlsx").timeline == [("03:10", "complete")]
    mapped = read(tmp_path, "case_id,day,clock\n7,2024-03-04,03:10\n", columns={"occurred_at": "day+clock"})
    assert mapped.timeline == [("03:10", "complete")]


def test_two_sheets_that_both_fit_need_a_choice(tmp_path):
    book = as_workbook(March=[HEADER, ROWS[0]], April=[HEADER, *ROWS[1:]])
    with pytest.raises(DbmlError, match=r"March, April.*--sheet"):
        read(tmp_path, book, "log.xlsx")
    assert len(read(tmp_path, book, "log.xlsx", sheet="April").events) == 3


@pytest.mark.parametrize("content", [SHORT, SHORT.strip(), SHORT.encode("utf-16")])
def test_a_header_alone_is_no_events(tmp_path, content):
    assert read(tmp_path, content).events == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", "", "empty"),
        ("log.csv", None, "no such file"),
        ("log.csv", SHORT + '1,2024-03-04,"open\n2,2024-03-05,b\n', "row 2 opens a quote"),
        ("log.csv", SHORT + '"1,2024-03-04,a\n2,2024-03-05,b\n', "row 2 opens a quote"),
        ("log.csv.gz", gzip.compress(CLEAN.encode())[:-20], "cannot be read"),
        ("log.parquet", VARIANTS["log.parquet"][:-20], "not readable as Parquet"),
        ("log.xlsx", VARIANTS["log.xlsx"][:-200], "not readable as a workbook"),
        ("log.json", '[{"case_id": 1},', "not valid JSON"),
        ("log.png", bytes(range(256)) * 4, "not CSV, Parquet"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(DbmlError, match=message):
        read(tmp_path, content, name)


MAILS = [f"m{n},2025-02-0{n} 09:00,sent,list {n}" for n in range(1, 7)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "strays",
    [
        {1: ("list", '"list'), 4: ("list", '"list')},
        {1: ("list", '"list'), 2: ("list 3", 'list 3"')},
        {1: ("sent", '"sent'), 3: ("sent", '"sent')},
        {1: ("sent", '"sent'), 3: ("list", '"list')},
        {1: ("m2", '"m2'), 3: ("m4", '"m4')},
        {0: ("list 1", '"'), 1: ("list 2", '"')},
        {1: ("list", '"list'), 2: ("list 3", '"a, b"')},
    ],
    ids=["last column", "inches", "middle column", "two columns", "first column", "ditto marks", "before a good cell"],
)
def test_stray_quotes_that_swallow_rows_are_refused(tmp_path, strays, line_end):
    rows = [row.replace(*strays.get(index, ("", ""))) for index, row in enumerate(MAILS)]
    with pytest.raises(DbmlError, match=f"row {min(strays) + 2} opens a quote"):
        read(tmp_path, line_end.join(["case_id,occurred_at,activity,note", *rows, ""]))


@pytest.mark.parametrize("note", ["a\nb", "to:\na, b, c\nd, e, f", 'Traceback:\n  File "x", line 1, in y\n2024-03-04'])
def test_a_quoted_cell_of_several_lines_loads(tmp_path, note):
    result = read(tmp_path, SHORT + as_csv([["1", "2024-03-04", note], ["2", "2024-03-05", ""]]))
    assert result.column("attributes") == [json.dumps({"note": note}, separators=",:"), None]


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\0,"), max_size=8).map(lambda text: f"<{text}>")


@settings(max_examples=40)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_as_an_id_and_an_attribute(tmp_path, cells, separator):
    rows = [["case_id", "occurred_at", 'a "note"'], *([case_id, "2024-03-04", note] for case_id, note in cells)]
    result = read(tmp_path, as_csv(rows, delimiter=separator, lineterminator="\r\n"))
    assert [(event["case_id"], json.loads(event["attributes"])['a "note"']) for event in result.events] == cells
