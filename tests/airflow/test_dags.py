"""What the Airflow preset takes from the DAGs' definitions, on rows recorded from real servers."""

import json
import zlib
from datetime import UTC, datetime

import pytest
from sqlalchemy import Engine, event

from tests.airflow.recorded import Airflow
from tests.support.live import query

SCHEDULES = "select process, calendar, timezone from dbml_schedule_rules join dbml_processes using (process_key)"
DEADLINES = (
    "select process, deadline from dbml_deadlines join dbml_processes using (process_key) where deadline is not null"
)
STEP_LINKS = "select process, activity, depends_on from dbml_step_dependencies where origin = 'preset'"
TIMED = {
    "either": ("airflow 0 1 * * tue-sun; triggered", "Europe/Rome"),
    "nightly": ("30 2 * * *", "UTC"),
    "tokyo": ("airflow 0 12 */2 * 5", "Asia/Tokyo"),
}
BY_ASSET = [("either", "nightly"), ("reports", "nightly")]

# Each database gives JSON, bytes and booleans in its own way.
everywhere = pytest.mark.parametrize(
    ("dialect", "airflow"), [("sqlite", "local"), ("postgresql", "local"), ("sqlite", "mariadb")], indirect=True
)
once = pytest.mark.parametrize(("dialect", "airflow"), [("sqlite", "local")], indirect=True)


@pytest.fixture
def airflow(request, database):
    if request.param == "local":
        return Airflow(database, database)
    return request.getfixturevalue("mariadb_server").source(database, Airflow)


def attached(airflow, version="3.4", **options):
    airflow.show(airflow.create(version)[-1])
    return airflow.attach(preset="airflow", **options)


def timed(airflow):
    return {name: (calendar, zone) for name, calendar, zone in query(airflow.database, SCHEDULES) if calendar != "none"}


def step_links(airflow, process):
    return sorted((step, parent) for name, step, parent in query(airflow.database, STEP_LINKS) if name == process)


def redefine(airflow, name, change):
    """As Airflow does with compress_serialized_dags: a newer version, beside the older."""
    with airflow.owner.connect() as connection:
        data = connection.exec_driver_sql(f"select data from serialized_dag where dag_id = '{name}'").scalar()
    whole = json.loads(data) if isinstance(data, str) else data
    change(whole["dag"])
    airflow.run(
        """insert into serialized_dag (dag_id, data_compressed, created_at, dag_hash)
        values (:name, :data, '2037-01-01', 'changed')""",
        {"name": name, "data": zlib.compress(json.dumps(whole).encode())},
    )
    airflow.sync()


@everywhere
def test_zones_links_and_deadlines(airflow):
    attached(airflow, timezone="America/Chicago")
    assert timed(airflow) == TIMED | {
        "dated": ("2090-03-04T05:30:00+00:00", "UTC"),
        "intervals": ("airflow 0 6 * * *", "America/New_York"),
        "twice": ("airflow 10 1 * * *; airflow 40 2 * * *", "Etc/GMT+5"),
    }
    assert sorted(airflow.dependencies()) == [("announces", "approves"), *BY_ASSET, ("tokyo", "nightly")]
    # The logical date of a data interval is a day before its run.
    assert dict(query(airflow.database, DEADLINES)) == {"announces": "+20m", "intervals": "+180m", "tokyo": "+60m"}
    assert step_links(airflow, "fails") == [("work", "broken")]
    assert step_links(airflow, "approves") == [
        ("announce", "publish.work[0]"),
        ("announce", "publish.work[1]"),
        ("ask", "between"),
        ("between", "prepare"),
        ("publish.work[0]", "ask"),
        ("publish.work[1]", "ask"),
    ]


@everywhere
def test_airflow_2(airflow):
    attached(airflow, "2.11")
    assert timed(airflow) == TIMED | {"nicknamed": ("airflow @daily", "America/New_York")}
    assert sorted(airflow.dependencies()) == [("announces", "tokyo"), *BY_ASSET, ("tokyo", "nightly")]
    assert step_links(airflow, "tokyo") == [("announce", "sense")]


@once
def test_a_task_that_awaits_input_is_an_open_step(airflow):
    airflow.show(next(state for state in airflow.create("3.4") if any("awaiting_input" in row for row in state)))
    airflow.attach(preset="airflow")
    assert [kind for _, step, _, kind in airflow.events() if step == "ask"] == ["start"]
    assert airflow.query("select state from dbml_cases where process = 'approves'") == [("running",)]


@everywhere
def test_changes_are_followed_and_unchanged_dags_are_not_read_again(airflow):
    attached(airflow)
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        airflow.sync()
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert [name for name in ("dag_hash", "data_compressed") if name in "".join(sent)] == ["dag_hash"]

    def simplify(dag):
        dag["timetable"]["__var"]["timezone"] = "Asia/Seoul"
        dag["dag_dependencies"], dag["tasks"] = [], []

    redefine(airflow, "tokyo", simplify)
    assert timed(airflow)["tokyo"][1] == "Asia/Seoul"
    assert "tokyo" not in {*dict(airflow.dependencies()), *dict(query(airflow.database, DEADLINES))}
    assert step_links(airflow, "tokyo") == []


@once
def test_nothing_is_due_from_a_paused_dag_until_it_is_resumed(airflow):
    attached(airflow)
    airflow.run("update dag set is_paused = true")
    airflow.sync(datetime.now(UTC))
    assert (timed(airflow), airflow.dependencies(), query(airflow.database, DEADLINES)) == ({}, [], [])
    airflow.run("update dag set is_paused = false")
    airflow.sync()
    assert timed(airflow).items() >= TIMED.items()
    # An interval is left to be inferred again.
    assert "often" not in airflow.calendars()


@once
def test_a_cycle_of_sensors_costs_no_other_link(airflow):
    attached(airflow)
    sensor = {"dependency_type": "sensor", "source": "tokyo", "target": "nightly"}
    redefine(airflow, "nightly", lambda dag: dag["dag_dependencies"].append(sensor))
    assert sorted(airflow.dependencies()) == [("announces", "approves"), *BY_ASSET]


@once
def test_in_a_mapped_group_each_copy_waits_for_its_own_parent(airflow):
    attached(airflow)

    def group(dag):
        children = {"work": ["operator", "work"], "check": ["operator", "check"]}
        dag["task_group"] = {"children": {"each": ["taskgroup", {"is_mapped": True, "children": children}]}}
        dag["tasks"] = [{"task_id": "check", "downstream_task_ids": ["work"]}, {"task_id": "work"}]

    redefine(airflow, "maps", group)
    assert step_links(airflow, "maps") == [("work[0]", "check[0]"), ("work[1]", "check[1]")]


@everywhere
def test_a_filter_and_a_kind_narrow_what_is_taken(airflow):
    attached(airflow, kind="schedules", where="process in ('tokyo', 'nightly')")
    assert (set(timed(airflow)), airflow.dependencies(), airflow.events()) == ({"tokyo", "nightly"}, [], [])


# That recording has no MySQL column types.
@pytest.mark.parametrize(("dialect", "airflow"), [("sqlite", "local"), ("postgresql", "local")], indirect=True)
def test_without_serialized_dags_the_cron_is_still_airflows(airflow):
    airflow.show(airflow.create("3.3")[-1])
    airflow.run("update dag set timetable_summary = 'Asset or 0 12 */2 * 5' where dag_id = 'reports'")
    airflow.attach(preset="airflow", timezone="Europe/Rome")
    assert timed(airflow)["reports"] == ("airflow 0 12 */2 * 5; triggered", "Europe/Rome")
