"""The samples as tables in SQLite and PostgreSQL. None of the systems themselves is run."""

import csv
import io

import pytest
from sqlalchemy import text

from dbml.history.refresh import refresh_changed
from dbml.sources.live.attach import attach
from dbml.sources.live.definition import AttachOptions
from dbml.sources.live.sync import sync
from tests.sources.presets.exports import assert_expected, load_text, options_of, runs, sample

ORDERS = {"instance_id", "execution_id", "job_execution_id", "job_instance_id", "log_id"}


def sample_rows(name):
    header, *rows = csv.reader(io.StringIO(sample(name)))
    return [column.lower() for column in header], [
        [None if cell in {"", "NULL"} else cell for cell in row] for row in rows
    ]


def fill(database, table, header, rows):
    columns = ", ".join(f'"{name}" {"bigint" if name in ORDERS else "text"}' for name in header)
    with database.writing() as session:
        session.connection.execute(text(f"create table if not exists {table} ({columns})"))
        for row in rows:
            cells = {f"c{n}": int(cell) if header[n] in ORDERS else cell for n, cell in enumerate(row)}
            session.connection.execute(text(f"insert into {table} values (:{', :'.join(cells)})"), cells)


def tick(database):
    assert sync(database) == {}
    with database.writing() as session:
        refresh_changed(session)


@pytest.mark.parametrize("name", ["sql_server_agent", "ssis", "oracle_scheduler", "databricks", "control_table"])
def test_a_growing_table_gives_the_runs_of_its_export(database, name, tmp_path):
    header, rows = sample_rows(name)
    fill(database, "history", header, rows[:2])
    attach(database, "jobs", AttachOptions(name, "history", timezone=options_of(name).timezone))
    for part in (rows[2:6], rows[6:]):
        fill(database, "history", header, part)
        tick(database)
    assert_expected(database, name)
    attached = runs(database)
    load_text(database, tmp_path, sample(name), options_of(name))
    assert runs(database) == attached


def test_spring_batch_s_three_tables(database):
    header, rows = sample_rows("spring_batch")
    tables = {
        "job_instance": [1, 3, 4],
        "job_execution": [0, 1, 7, 8, 9, 10],
        "step_execution": [0, 15, 17, 18, 19, 23],
    }
    for table, places in tables.items():
        cells = dict.fromkeys(tuple(row[place] for place in places) for row in rows)
        fill(database, f"batch_{table}", [header[place] for place in places], cells)
    attach(database, "batch", AttachOptions("spring_batch", timezone="Europe/Amsterdam"))
    assert_expected(database, "spring_batch")
    with database.writing() as session:
        ended = "set status = 'COMPLETED', end_time = '2026-09-10 03:25:00' where end_time is null"
        for table in ("job", "step"):
            session.connection.execute(text(f"update batch_{table}_execution {ended}"))
    tick(database)
    assert runs(database)[-1] == ("meterImportJob", "420", "finished", pytest.approx(1499.98))


def test_an_empty_table_can_be_attached(database):
    header, rows = sample_rows("sql_server_agent")
    fill(database, "sysjobs", ["name", "job_id"], dict.fromkeys((row[0], row[2]) for row in rows))
    fill(database, "sysjobhistory", header[1:], [])
    attach(database, "agent", AttachOptions("sql_server_agent", timezone="America/Chicago"))
    fill(database, "sysjobhistory", header[1:], [row[1:] for row in rows])
    tick(database)
    assert_expected(database, "sql_server_agent")


def test_a_databricks_row_may_begin_before_those_that_came_earlier(database):
    header = ["job_id", "run_id", "period_start_time", "period_end_time", "result_state"]
    short = [["1", f"1{n}", f"2026-03-02T02:{n}:00Z", f"2026-03-02T02:{n}:30Z", "SUCCEEDED"] for n in range(30, 50)]
    fill(database, "history", header, short)
    attach(database, "jobs", AttachOptions("databricks", "history"))
    tick(database)
    fill(database, "history", header, [["2", "2", "2026-03-02T02:00:00Z", "2026-03-02T02:59:00Z", "FAILED"]])
    tick(database)
    assert runs(database)[0][:3] == ("2", "2", "failed")
