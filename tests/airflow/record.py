"""Runs the sample DAGs on a real Airflow, and records every version of every row that the preset may read.

Usage: python -m tests.airflow.record AIRFLOW_PROGRAM. `make airflow` installs one, records it and runs the tests.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from psycopg import sql

from dbml.database.connection import Database
from dbml.sources.live.attach import attach
from dbml.sources.live.definition import AttachOptions
from tests.support import postgres

FOLDER = Path(__file__).parent
TRIGGERED = ["retries", "fails", "maps", "waits", "cleared"]
# Of dags/linked.py. The first starts the second.
LINKED = ["approves", "announces"]
ATTEMPT = "id dag_id run_id task_id map_index region_index try_number state start_date end_date"
COLUMNS = {
    "dag": "dag_id is_paused is_stale is_active timetable_summary schedule_interval",
    "dag_run": "id dag_id run_id state start_date end_date updated_at clear_number",
    "task_instance": ATTEMPT,
    "task_instance_history": ATTEMPT,
    "task_reschedule": "ti_id dag_id run_id task_id map_index try_number start_date",
    "serialized_dag": "id dag_id dag_hash data data_compressed created_at last_updated",
    "deadline_alert": "serialized_dag_id reference interval",
    **{f"dag_schedule_{noun}_reference": f"dag_id {noun}_id" for noun in ("asset", "dataset")},
    **{f"task_outlet_{noun}_reference": f"dag_id {noun}_id" for noun in ("asset", "dataset")},
}
PATIENCE_SECONDS = 600
# Airflow's own Python runs this, to say which types its tables have on MySQL.
PRINT_MYSQL_TYPES = """
import json
from sqlalchemy.dialects import mysql
from airflow.models import Base, import_all_models
import_all_models()
tables = Base.metadata.tables.values()
print(json.dumps({t.name: {c.name: c.type.compile(mysql.dialect()) for c in t.columns} for t in tables}))
"""


class Recorder:
    """Each frame holds the rows that appeared and disappeared since the one before."""

    def __init__(self, connection):
        self.connection = connection
        self.tables, self.frames = {}, []
        found = "select table_name, column_name, udt_name from information_schema.columns order by ordinal_position"
        for table, column, kind in connection.execute(found):
            if column in COLUMNS.get(table, "").split():
                self.tables.setdefault(table, {})[column] = kind
        self.rows = {table: set() for table in sorted(self.tables)}

    def until_runs_end(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with self.connection.transaction():
                self.connection.execute("set transaction isolation level repeatable read")
                self._record_frame()
                if not self.connection.execute("select 1 from dag_run where state in ('queued', 'running')").fetchone():
                    return
            if time.monotonic() > deadline:
                raise TimeoutError("The DAG runs did not end.")
            time.sleep(0.5)

    def _record_frame(self):
        frame = []
        for table, before in self.rows.items():
            cells = sql.SQL(", ").join(sql.SQL("{}::text").format(sql.Identifier(name)) for name in self.tables[table])
            now = set(self.connection.execute(sql.SQL("select {} from {}").format(cells, sql.Identifier(table))))
            frame += [["delete", table, *row] for row in sorted(before - now, key=str)]
            frame += [["insert", table, *row] for row in sorted(now - before, key=str)]
            self.rows[table] = now
        self.frames.append(frame)

    def save(self, path, mysql_types, home):
        lines = [
            ["table", table, columns, {column: mysql_types[table][column] for column in columns}]
            for table, columns in sorted(self.tables.items())
        ]
        lines += [line for frame in self.frames if frame for line in [*frame, ["commit"]]]
        path.write_text("".join(json.dumps(line) + "\n" for line in lines).replace(str(home), "/opt/airflow"))


def environment(program, home, server):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    settings = {
        "DATABASE__SQL_ALCHEMY_CONN": server.create_database("airflow").replace("+psycopg", "+psycopg2"),
        "CORE__LOAD_EXAMPLES": "false",
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__PARALLELISM": "2",
        "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "API__BASE_URL": f"http://127.0.0.1:{port}",
        "API__HOST": "127.0.0.1",
        "API__PORT": str(port),
        "USAGE_DATA_COLLECTION__ENABLED": "false",
    }
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "AIRFLOW_HOME": str(home), **{f"AIRFLOW__{key}": value for key, value in settings.items()}}


@contextmanager
def service(command, **launch):
    with subprocess.Popen(command, start_new_session=True, **launch) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def wait_for_port(port):
    for _ in range(PATIENCE_SECONDS):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(1)
    raise TimeoutError("Airflow's API server did not start.")


def record(program):
    with ExitStack() as stack:
        server = stack.enter_context(postgres.throwaway_server(postgres.NO_DURABILITY))
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dbml-airflow-")))
        shutil.copytree(FOLDER / "dags", home / "dags")
        launch = {"env": environment(program, home, server), "cwd": home}

        def airflow(*arguments):
            return subprocess.check_output([program, *arguments], text=True, **launch)

        version = airflow("version").split()[-1]
        linked = [] if version.startswith("2.") else LINKED
        (home / "dags" / ("linked_2.py" if linked else "linked.py")).unlink()
        printed = subprocess.check_output([program.with_name("python"), "-c", PRINT_MYSQL_TYPES], text=True, **launch)
        mysql_types = json.loads(printed.splitlines()[-1])
        airflow("db", "migrate")
        airflow("dags", "reserialize")
        for dag in [*TRIGGERED, *linked[:1]]:
            airflow("dags", "trigger", dag, "--run-id", "shared")
        if not version.startswith("2."):
            stack.enter_context(service([program, "api-server", "--apps", "execution"], **launch))
            wait_for_port(int(launch["env"]["AIRFLOW__API__PORT"]))
        stack.enter_context(service([program, "scheduler", "--skip-serve-logs"], **launch))
        url = postgres.libpq_url(server.url("airflow"))
        recorder = Recorder(stack.enter_context(psycopg.connect(url, autocommit=True)))
        recorder.until_runs_end()
        airflow("tasks", "clear", "cleared", "--yes")
        recorder.until_runs_end()
        recorder.save(FOLDER / "recordings" / f"{version.rpartition('.')[0]}.jsonl", mysql_types, home)
        check_whole_schema(server.url("airflow"), home, len(TRIGGERED + linked))


def check_whole_schema(url, home, run_count):
    """A recording holds only some columns, so the preset also reads the real database."""
    with Database(f"sqlite:///{home}/dbml.db") as database:
        report = attach(database, "airflow", AttachOptions(preset="airflow", source_url=url))
    assert (report.case_count, report.sources[0].rejected_count) == (run_count, 0), report


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())
