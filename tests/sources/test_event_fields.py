"""A failure is found under any header, or the load asks."""

import pytest

from dbml.errors import DbmlError
from dbml.sources.files import json_lines
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.sources.reading import read
from tests.sources.test_load import select

SHAPES = {
    "events": ("case_id,timestamp", "{0},2025-01-1{0} 22:00"),
    "steps": ("case_id,start,end", "{0},2025-01-1{0} 22:00,2025-01-1{0} 22:40"),
}


@pytest.fixture(params=SHAPES)
def log(request):
    names, row = SHAPES[request.param]

    def content(header, *cells):
        return "\n".join([f"{names},{header}", *(f"{row.format(n)},{cell}" for n, cell in enumerate(cells))])

    return content


def ends(result):
    return [kind for kind in result.column("event_type") if kind in ("complete", "error")]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        *[("esito", "success", "failed"), ("RC", "success", "failed"), ("x", "", "FAILED"), ("RC", "0", "8")],
        *[("Exit Code", "0:0", "0:9"), ("MAXCC", "0000", "0012"), ("return_code", "0.0", "-1")],
        *[("success", "True", "False"), ("is_error", "0", "1"), ("host,x", "a,ok", "b,error")],
        *[("rtn_cd", "0", "12"), ("success_ind", "Y", "N"), ("error_code", "", "ORA-01555")],
    ],
)
def test_a_status_is_found_by_its_values(tmp_path, log, header, good, bad):
    result = read(tmp_path, log(header, good, bad))
    assert ends(result) == ["complete", "error"]
    assert read(tmp_path, None, columns=result.fields).events == result.events


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        *[
            ("x", "OK", "KO"),
            ("esito", "riuscito", "fallito"),
            ("level", "INFO", "ERROR"),
            ("a,b", "ok,ok", "ok,failed"),
        ],
        *[("zustand", "fertig", "Fehler"), ("x", "NORMAL", "ABEND"), ("sts", "S", "E"), ("code", "0", "8")],
        *[("http_code", "200", "503"), ("error_count", "0", "3"), ("exception", "", "Timeout at line 3")],
    ],
)
def test_a_column_that_may_be_the_status_stops_the_load(tmp_path, log, header, good, bad):
    with pytest.raises(DbmlError, match=r"may say how steps ended.*--map.*--status"):
        read(tmp_path, log(header, good, bad))
    assert ends(read(tmp_path, None, columns={"status": ""})) == ["complete", "complete"]


def test_a_vague_header_is_a_return_code_once_it_is_mapped(tmp_path, log):
    assert ends(read(tmp_path, log("code", "0", "8"), columns={"status": "code"})) == ["complete", "error"]


def test_event_rows_with_a_length_ask_which_end_their_time_is(tmp_path):
    with pytest.raises(DbmlError, match="each row has a length, in secs_taken"):
        read(tmp_path, "run_id,timestamp,secs_taken\n1,2025-01-13 22:00,600\n")


def test_meanings_from_the_user_count(tmp_path, log):
    assert ends(read(tmp_path, log("x", "OK", "KO"), event_types={"KO": "error"})) == ["complete", "error"]
    assert ends(read(tmp_path, log("rc", "4", "8"), event_types={"4": "complete"})) == ["complete", "error"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("host", "ab"),
        ("attempt", "01"),
        ("level", ["INFO", "WARN"]),
        ("cc", ["4711", "4712"]),
        ("cc", ["IT", "FR"]),
        ("sex", "MF"),
        ("errors", "00"),
    ],
)
def test_other_columns_stay_attributes(tmp_path, log, header, cells):
    assert ends(read(tmp_path, log(header, *cells))) == ["complete", "complete"]


def test_event_rows_with_no_known_status_ask_whether_it_is_one(tmp_path):
    with pytest.raises(DbmlError, match=r"status may say how steps ended \(approved\)"):
        read(tmp_path, "case_id,occurred_at,status\n1,2025-01-13,approved\n")
    assert read(tmp_path, None, columns={"event_type": ""}).column("attributes") == ['{"status":"approved"}']


@pytest.mark.parametrize(("header", "cells"), [("rc", ("", "0", "", "8")), ("result", ("", "ok", "", "failed"))])
def test_an_end_row_may_have_its_outcome_in_a_second_column(tmp_path, header, cells):
    rows = [f"1,2025-01-1{n},{('start', 'end')[n % 2]},{cell}" for n, cell in enumerate(cells)]
    assert ends(read(tmp_path, "\n".join([f"case_id,ts,event,{header}", *rows]))) == ["complete", "error"]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [("status,conclusion", "completed,success", "completed,failure"), ("status,RC", "Ended OK,4", "Ended,8")],
)
def test_a_step_that_only_ended_takes_its_outcome_from_a_second_column(tmp_path, header, good, bad):
    rows = [f"1,2025-01-13,2025-01-14,{cells}" for cells in (good, bad)]
    assert ends(read(tmp_path, "\n".join([f"case_id,start,end,{header}", *rows]))) == ["complete", "error"]


def test_a_final_result_on_every_row_fails_no_step(tmp_path):
    content = "case_id,ts,event,result\n1,2025-01-13,start,failed\n1,2025-01-14,end,failed\n"
    assert ends(read(tmp_path, content)) == ["complete"]


def test_a_status_may_first_appear_in_a_later_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "BATCH_RECORDS", 1)
    content = '{"case": 1, "ts": "2025-01-13"}\n{"case": 2, "ts": "2025-01-14", "x": "failed"}\n'
    assert ends(read(tmp_path, content, "log.jsonl")) == ["complete", "error"]


def test_the_failed_run_has_its_error(database, tmp_path, log):
    (tmp_path / "log.csv").write_text(log("RC", "success", "failed"))
    load_files(database, [tmp_path / "log.csv"], LoadOptions(closed=True))
    assert select(database, "select case_id, error_count from dbml_cases") == [("0", 0), ("1", 1)]


def test_steps_that_another_column_groups_are_not_whole_cases(tmp_path):
    rows = [f"e{day},{step},2025-01-1{day} 22:00,2025-01-1{day} 22:40" for day in range(3) for step in "ab"]
    with pytest.raises(DbmlError, match="--map 'case_id=esecuzione'"):
        read(tmp_path, "\n".join(["esecuzione,step,start,end", *rows]))
    assert len(set(read(tmp_path, None, columns={"case_id": ""}).column("activity")) - {None}) == 2


@pytest.mark.parametrize(("field", "cell"), [("deadline", "05:30"), ("timezone", "Europe/Rome")])
def test_a_schedule_loses_no_field_to_an_unknown_header(database, tmp_path, field, cell):
    (tmp_path / "plan.csv").write_text(f"process,calendar,x\np,0 3 * * *,{cell}\n")
    with pytest.raises(DbmlError, match=f"--map '{field}=x'"):
        load_files(database, [tmp_path / "plan.csv"], LoadOptions("schedules"))
    load_files(database, [tmp_path / "plan.csv"], LoadOptions("schedules", {field: "x"}))
    assert select(database, f"select {field} from dbml_schedules") == [(cell,)]
