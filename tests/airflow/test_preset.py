"""The Airflow preset, on rows recorded from real Airflow servers by `make airflow`."""

import json
import os
from datetime import datetime
from pathlib import Path

import pytest

from dbml.sources.live.registry import detach
from dbml.times import to_ms
from tests.support.live import Source, at, query

RECORDINGS = sorted((Path(__file__).parent / "recordings").glob("*.jsonl"))
# Airflow is caught in this many of its recorded states before the last; `make airflow` tries every one.
TICKS = 5
CASES = [
    ("cleared", "shared", "finished", 1),
    ("fails", "shared", "failed", 1),
    ("maps", "shared", "finished", 0),
    ("retries", "shared", "finished", 1),
    ("waits", "shared", "finished", 0),
]
STEPS = [
    ("cleared", "broken_until_cleared", 2, 1),
    ("fails", "broken", 1, 1),
    ("maps", "work[0]", 1, 0),
    ("maps", "work[1]", 1, 0),
    ("retries", "flaky", 2, 1),
    ("waits", "wait", 1, 0),
]


class Airflow(Source):
    def create(self, recording):
        """Make the tables, and return each recorded state of their rows."""
        self.columns, rows, states = {}, [], []
        for action, *line in map(json.loads, recording.read_text().splitlines()):
            if action == "table":
                table, self.columns[table] = line[0], line[1]
                self.run(f"create table {table} ({', '.join(f'{name} {kind}' for name, kind in line[1].items())})")
            elif action == "commit":
                states.append(list(rows))
            else:
                (rows.append if action == "insert" else rows.remove)(line)
        return states

    def show(self, state):
        for table, columns in self.columns.items():
            self.run(f"delete from {table}")
            if rows := [
                list(map(self._stored, columns.values(), row, strict=True)) for name, *row in state if name == table
            ]:
                self.insert(table, *rows)

    def _stored(self, kind, text):
        if text and kind == "timestamptz" and self.owner.dialect == "sqlite":
            return text.removesuffix("+00")
        return text == "true" if kind == "bool" else text

    def results(self):
        cases = self.query("select process, case_id, state, error_count from dbml_cases order by 1")
        return cases, self.query("select process, activity, attempt_count, error_count from dbml_steps order by 1, 2")


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_retries_failures_maps_sensors_and_clears_read_the_same_live_and_afterwards(database, recording):
    airflow = Airflow(database, database)
    states = airflow.create(recording)
    airflow.attach("live", preset="airflow")
    stride = 1 if os.environ.get("DBML_TEST_EVERY_STATE") else len(states) // TICKS
    for state in [*states[::stride], states[-1]]:
        airflow.show(state)
        airflow.sync()
    live = airflow.results()
    assert live == (CASES, STEPS)
    assert airflow.reasons() == []
    restarted = "select process from dbml_cases where restart_seconds > 0 and state = 'finished' order by 1"
    assert airflow.query(restarted) == [("cleared",), ("retries",)]

    # The sensor started at its first poke, whatever its row says now.
    first_poke = min(row[-1] for table, *row in states[-1] if table == "task_reschedule")
    started = (
        "select min(started_ms) from dbml_attempts join dbml_activities using (activity_key) where activity = 'wait'"
    )
    assert query(database, started)[0][0] <= to_ms(datetime.fromisoformat(first_poke)) + 1

    assert airflow.calendars() == {
        **dict.fromkeys(["cleared", "fails", "maps", "reports", "retries", "waits"], "none"),
        "nightly": "30 2 * * *",
    }
    assert airflow.dependencies() == [("reports", "nightly")]

    # Purged history stays.
    airflow.show([])
    airflow.sync()
    assert airflow.results() == live

    detach(database, "live", forget=True)
    airflow.show(states[-1])
    airflow.attach("afterwards", preset="airflow")
    assert airflow.results() == live
    assert airflow.query(restarted) == [("cleared",), ("retries",)]


def test_a_try_in_both_tables_counts_once_and_try_numbers_may_have_gaps(database):
    airflow = Airflow(database, database)
    airflow.create(RECORDINGS[0])
    assert "task_instance_history" in airflow.columns

    def add(table, try_number, state, start, end):
        names = "dag_id, run_id, task_id, map_index, try_number, state, start_date, end_date"
        values = f"'etl', 'r', 't', -1, {try_number}, '{state}', '{at(start)}', '{at(end)}'"
        airflow.run(f"insert into {table} ({names}) values ({values})")

    airflow.run(
        f"insert into dag_run (id, dag_id, run_id, state, start_date) values (1, 'etl', 'r', 'running', '{at(0)}')"
    )
    add("task_instance", 1, "up_for_retry", 1, 2)
    airflow.attach(preset="airflow")
    # The copy in the history ends a little later.
    add("task_instance_history", 1, "failed", 1, 3)
    airflow.sync()
    assert airflow.events() == [("r", "", 0, "start"), ("r", "t", 1, "start"), ("r", "t", 3, "error")]
    airflow.run("delete from task_instance")
    add("task_instance", 4, "success", 10, 12)
    airflow.sync()
    assert airflow.query("select attempt_count, error_count, net_seconds from dbml_steps") == [(2, 1, 240)]
