"""Which files that name no process belong together."""

import pytest

from dbml.sources.default_process import file_names
from dbml.sources.load import load_files
from tests.support.live import query


@pytest.mark.parametrize(
    ("stem", "shared"),
    [
        *((f"jobs{mark}", "jobs") for mark in ["_2024-03-04", "20240304", "-20240304T0300", " 04.03.2024", "_2024-03"]),
        *((f"jobs{mark}", "jobs") for mark in [" (1)", " - Copy", "_part-002", "_2024-03-04 (2)"]),
        ("2024-03-04_jobs", "jobs"),
        ("2024-03-04", "folder"),
        *((stem, stem) for stem in ["plant1", "BPIC15_3", "BPI_Challenge_2012", "db_copy", "account_120240304"]),
    ],
)
def test_only_dates_and_copy_marks_leave_a_name(stem, shared):
    assert file_names(stem, "folder").shared == shared


def test_exports_of_one_log_share_a_process_and_other_logs_do_not(database, tmp_path):
    def load(name, *runs, steps="ab"):
        rows = [f"{case},{step},2024-03-{day:02} 03:0{n}" for case, day in runs for n, step in enumerate(steps)]
        path = tmp_path / f"{name}.csv"
        path.write_text("\n".join(["case_id,activity,occurred_at", *rows]))
        return " ".join(load_files(database, [path]).sources[0].notes)

    load("jobs_2024-03-04", (1, 4))
    load("jobs_2024-03-05", (2, 5))
    assert "has some of these rows" in load("renamed and grown", (1, 4), (2, 5), (3, 6))
    assert "same case ids" in load("jobs_2024-03-07", (1, 7))
    assert "--process 'jobs'" in load("stock", (1, 8))
    load("train", (11, 9), steps="xy")
    load("test", (12, 10), steps="xy")
    cases = dict(query(database, "select process, count(*) from dbml_cases group by process"))
    assert cases == {"jobs": 3, "jobs_2024-03-07": 1, "stock": 1, "train": 2}
