"""Exports as other tools, orders and moments give them."""

import csv
import io
import json
import random

import pytest

from dbml.errors import DbmlError
from dbml.sources.files import text
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.sources.presets.exports import FOLDER, assert_expected, load_text, options_of, runs, sample

TABLES = ["sql_server_agent", "ssis", "slurm", "oracle_scheduler", "databricks", "spring_batch"]
REPLIES = [json.loads(path.read_text()) for path in sorted((FOLDER / "github_actions").iterdir())]


def rows_of(name):
    return list(csv.reader(io.StringIO(sample(name)), delimiter="|" if name == "slurm" else ","))


def as_csv(rows):
    csv.writer(output := io.StringIO()).writerows(rows)
    return output.getvalue()


def aligned(rows):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(" ".join(map(str.rjust, row, widths, strict=True)) + "\n" for row in rows)


@pytest.mark.parametrize("name", TABLES)
def test_rows_and_columns_in_any_order_and_case(database, tmp_path, name):
    header, *rows = rows_of(name)
    random.Random(1).shuffle(rows)
    load_text(database, tmp_path, as_csv(row[::-1] for row in [[*map(str.swapcase, header)], *rows]), options_of(name))
    assert_expected(database, name)


@pytest.mark.parametrize("name", ["sql_server_agent", "oracle_scheduler", "databricks"])
@pytest.mark.parametrize("overlap", [0, 1, 4])
def test_later_exports_complete_open_runs(database, tmp_path, name, overlap):
    header, *rows = rows_of(name)
    for start, end in [(0, 2), (2, 6), (6, 10), (10, None)]:
        load_text(database, tmp_path, as_csv([header, *rows[max(start - overlap, 0) : end]]), options_of(name))
    assert_expected(database, name)


@pytest.mark.parametrize("name", ["sql_server_agent", "slurm"])
def test_a_run_may_span_batches(database, tmp_path, monkeypatch, name):
    monkeypatch.setattr(text, "BATCH_ROWS", 3)
    report = load_text(database, tmp_path, aligned(rows_of(name)) + "\n(32 rows affected)\n", options_of(name))
    assert (report.format, report.rejected_count) == ("aligned text (utf-8)", 0)
    assert_expected(database, name)


def test_a_run_that_a_restart_lost_does_not_swallow_the_next(database, tmp_path):
    rows = ["1,a,1,20260209,500,10", "1,a,1,20260210,500,10", "2,b,1,20260210,510,10"]
    header = "job_name,step_id,step_name,run_status,run_date,run_time,run_duration\n"
    load_text(database, tmp_path, header + "".join(f"j,{row}\n" for row in rows))
    load_text(database, tmp_path, header + "j,0,(Job outcome),1,20260210,459,20\n")
    assert [run[1:3] for run in runs(database)] == [
        ("2026-02-09T00:05:00Z", "running"),
        ("2026-02-10T00:05:00Z", "finished"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "".join(map(json.dumps, REPLIES)),
        json.dumps(REPLIES),
        "\n".join(json.dumps(job, indent=1) for reply in REPLIES for job in reply["jobs"]),
    ],
    ids=["paginate", "slurp", "jq"],
)
def test_github_replies_in_one_file(database, tmp_path, content):
    load_text(database, tmp_path, content)
    assert_expected(database, "github_actions")


def test_a_github_run_ends_only_with_all_its_pages(database, tmp_path):
    load_text(database, tmp_path, json.dumps(REPLIES[0] | {"jobs": REPLIES[0]["jobs"][:1]}))
    assert runs(database)[0][2] == "running"


def test_gh_run_list(database, tmp_path):
    run = {"workflowName": "CI", "startedAt": "2026-05-12T10:00:00Z", "updatedAt": "2026-05-12T10:01:00Z"}
    states = [("completed", "success"), ("completed", "timed_out"), ("in_progress", ""), ("queued", "")]
    listed = [run | {"databaseId": n, "status": status, "conclusion": end} for n, (status, end) in enumerate(states)]
    load_text(database, tmp_path, json.dumps(listed))
    assert [run[1:3] for run in sorted(runs(database))] == [("0", "finished"), ("1", "failed"), ("2", "running")]


@pytest.mark.parametrize("name", ["nextflow", "github_actions"])
def test_a_folder(database, name):
    load_files(database, [FOLDER / name], options_of(name))
    assert_expected(database, name)


def test_a_map_wins_and_a_preset_can_be_forced_or_declined(database, tmp_path):
    load_text(database, tmp_path, sample("ssis"), LoadOptions(columns={"process": "project_name"}))
    assert {run[0] for run in runs(database)} == {"Stock"}
    with pytest.raises(DbmlError, match="the preset slurm does not fit: it has no JobID"):
        load_text(database, tmp_path, sample("ssis"), LoadOptions(preset="slurm"))
    with pytest.raises(DbmlError, match="no row can be used"):
        load_text(database, tmp_path, sample("ssis"), LoadOptions(preset="none"))


def test_sacct_with_no_times_names_the_command(database, tmp_path):
    with pytest.raises(DbmlError, match="sacct -P -o"):
        load_text(database, tmp_path, as_csv(row[:7] for row in rows_of("slurm")))


def test_a_log_whose_job_id_is_no_run_is_not_taken_for_slurm_s(database, tmp_path):
    rows = "".join(f"7,load,completed,2026-03-0{day} 03:00,2026-03-0{day} 04:00\n" for day in (1, 2, 3))
    with pytest.raises(DbmlError, match="--preset none"):
        load_text(database, tmp_path, "job_id,job_name,state,start,end\n" + rows)


def test_codes_as_pandas_and_spreadsheets_write_them(database, tmp_path):
    header = "job_name,step_id,run_status,run_date,run_time,run_duration\n"
    load_text(database, tmp_path, header + 'j,0.0,1.0,"20,260,209",500.0,10.000\n')
    assert runs(database) == [("j", "2026-02-09T00:05:00Z", "finished", 3600)]
