"""The Airflow preset, on rows recorded from real Airflow servers by `make airflow`."""

import os
from datetime import datetime

import pytest

from dbml.sources.live.registry import detach
from dbml.times import to_ms
from tests.airflow.recorded import RECORDINGS, WHOLE, Airflow
from tests.support.live import at, query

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
# Of dags/linked.py.
LINKED_CASES = [("announces", "shared", "finished", 0), ("approves", "shared", "finished", 0)]
LINKED_STEPS = [
    ("announces", "work", 1, 0),
    *(
        ("approves", step, 1, 0)
        for step in ["announce", "ask", "between", "prepare", "publish.work[0]", "publish.work[1]"]
    ),
]


@pytest.mark.parametrize("version", RECORDINGS)
def test_retries_failures_maps_sensors_and_clears_read_the_same_live_and_afterwards(database, version):
    check_every_kind_of_run(Airflow(database, database), version)


@pytest.mark.parametrize("dialect", ["sqlite"], indirect=True)
@pytest.mark.parametrize("version", WHOLE)
def test_the_same_on_mariadb_in_the_types_that_airflow_has_on_mysql(database, mariadb_server, version):
    check_every_kind_of_run(mariadb_server.source(database, Airflow), version)


def check_every_kind_of_run(airflow, version):
    database, states = airflow.database, airflow.create(version)
    airflow.attach("live", preset="airflow")
    stride = 1 if os.environ.get("DBML_TEST_EVERY_STATE") else len(states) // TICKS
    for state in [*states[::stride], states[-1]]:
        airflow.show(state)
        airflow.sync()
    live = airflow.results()
    assert live == ((LINKED_CASES + CASES, LINKED_STEPS + STEPS) if version == "3.4" else (CASES, STEPS))
    assert airflow.reasons() == []
    restarted = "select process from dbml_cases where restart_seconds > 0 and state = 'finished' order by 1"
    assert airflow.query(restarted) == [("cleared",), ("retries",)]

    # The sensor started at its first poke, whatever its row says now.
    first_poke = min(row[-1] for table, *row in states[-1] if table == "task_reschedule")
    poked_ms = to_ms(datetime.fromisoformat(first_poke))
    started = (
        "select min(started_ms) from dbml_attempts join dbml_activities using (activity_key) where activity = 'wait'"
    )
    assert query(database, started)[0][0] in range(poked_ms - 60_000, poked_ms + 2)

    # test_dags.py has the others.
    samples = {"daily", "often", "nightly", "reports", *(case[0] for case in CASES)}
    assert {name: calendar for name, calendar in airflow.calendars().items() if name in samples} == {
        **dict.fromkeys(["cleared", "fails", "maps", "reports", "retries", "waits"], "none"),
        "nightly": "30 2 * * *",
    }
    assert [link for link in airflow.dependencies() if link[0] in samples] == [("reports", "nightly")]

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
    airflow.create("2.10")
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
