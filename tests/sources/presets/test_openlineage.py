import json
import random
from itertools import pairwise

import pytest

from dbml.history.refresh import refresh
from dbml.sources.lineage import intake
from dbml.sources.lineage.inbox import Inbox
from dbml.sources.lineage.run_events import LineageEvent
from dbml.sources.load import load_files
from tests.sources.presets.exports import load_text, runs, select
from tests.support.lineage import event, problems, run, run_id, views


def load(database, folder, events):
    return load_text(database, folder, "".join(f"{json.dumps(one)}\n" for one in events), name="events.jsonl")


def receive(database, events):
    with Inbox(database) as inbox:
        inbox.add([LineageEvent.model_validate(one).record() for one in events])


def night(number):
    """Four levels, a retry, a parent that only a start names, and a step that reports after its run's end."""
    return [
        *run("orders", 0, 30, number),
        *run("extract", 1, 5, number, parent="orders", writes=["raw"]),
        *run("spark", 6, 20, number, parent="orders"),
        event("join", "START", 7, number, parent="spark", reads=["raw"]),
        event("join", "RUNNING", 9, number),
        event("join", "COMPLETE", 19, number, writes=["clean"]),
        *run("stage", 8, 10, number, outcome="FAIL" if number == 2 else "COMPLETE", parent="join"),
        *run("notify", 29, 31, number, parent="orders"),
        *run("report", 40, 50, number, outcome="ABORT" if number == 2 else "COMPLETE", reads=["clean"]),
    ]


EVENTS = [*night(1), *night(2), event("orders", "START", 0, 3), event("extract", "START", 1, 3, parent="orders")]


@pytest.fixture(scope="module")
def in_order(new_database, tmp_path_factory):
    with new_database() as database:
        load(database, tmp_path_factory.mktemp("lineage"), EVENTS)
        return views(database)


def test_parents_give_steps_and_datasets_give_dependencies(in_order):
    cases, steps, step_links, links, processes = in_order

    assert {row[:3] for row in cases} == {
        ("orders", run_id("orders", 1), "finished"),
        ("orders", run_id("orders", 2), "finished"),
        ("orders", run_id("orders", 3), "running"),
        ("report", run_id("report", 1), "finished"),
        ("report", run_id("report", 2), "failed"),
    }
    seconds = {row[2]: row[5] for row in steps if row[1] == run_id("orders", 1)}
    assert seconds == {"extract": 240, "spark": 840, "join": 720, "stage": 120, "notify": 120}
    assert step_links == [("orders", "join", "extract", "preset")]
    assert links == [("report", "orders", "preset")]
    assert processes == [("orders",), ("report",)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("way", ["files", "received"])
def test_any_order_and_repetition_gives_the_same_views(database, tmp_path, in_order, way, seed):
    chance = random.Random(seed)
    events = EVENTS + chance.sample(EVENTS, 12)
    chance.shuffle(events)
    cuts = [0, *sorted(chance.sample(range(1, len(events)), 2 * seed)), len(events)]
    for start, end in pairwise(cuts):
        if way == "files":
            load(database, tmp_path, events[start:end])
        else:
            receive(database, events[start:end])
            intake.take_received(database, refresh=True)

    assert views(database) == in_order


def test_a_job_of_one_name_in_two_namespaces_is_two_processes(database, tmp_path):
    load(database, tmp_path, [*run("orders", 0, 9, namespace="prod"), *run("orders", 0, 1, 2, namespace="staging")])

    assert [(row[0], row[3]) for row in runs(database)] == [("prod/orders", 540), ("staging/orders", 60)]


def test_a_triggered_dag_stays_a_process(database, tmp_path):
    triggered = run("report", 2, 50, parent="trigger")
    for one in triggered:
        one["job"]["facets"] = {"jobType": {"jobType": "DAG", "integration": "AIRFLOW"}}
    load(database, tmp_path, [*run("orders", 0, 5), *run("trigger", 1, 2, parent="orders"), *triggered])

    assert [(row[0], row[3]) for row in runs(database)] == [("orders", 300), ("report", 2880)]


def test_events_that_say_nothing_of_a_run_open_none(database, tmp_path):
    of_job = {key: value for key, value in event("orders", "START", 0).items() if key not in {"run", "eventType"}}
    of_dataset = {"eventTime": of_job["eventTime"], "dataset": {"namespace": "s3://lake", "name": "raw"}}
    statement = event("model.sql.1", "START", 0, parent="model")
    statement["job"]["facets"] = {"jobType": {"jobType": "SQL", "integration": "DBT"}}

    report = load(database, tmp_path, [of_dataset, of_job, event("orders", "OTHER", 0), statement])

    assert (report.preset, report.rejected_count, runs(database)) == ("openlineage", 0, [])


def test_a_broken_event_is_rejected_and_no_facet_is_kept(database, tmp_path):
    events = [*run("orders", 0, 5, writes=["hunter2"]), event("orders", "PAUSE", 0, 2), event("orders", "START", 0, 3)]
    events[3]["run"]["runId"] = None
    for one in events:
        one["job"]["facets"] = {"sql": {"query": "create user etl password 'hunter2'"}}

    report = load(database, tmp_path, events)

    assert {rejection.reason for rejection in report.rejections} == {"unknown status", "missing id"}
    tables = ("dbml_events", "dbml_rejections", "dbml_lineage_datasets")
    assert "hunter2" not in str([select(database, f"select * from {table}") for table in tables])


def test_own_rows_cycles_and_datasets_given_up_make_no_dependency(database, tmp_path):
    events = [
        *run("a", 0, 1, reads=["a", "b"], writes=["a"]),
        *run("b", 2, 3, reads=["a"], writes=["b"]),
        *run("c", 4, 5, reads=["a"]),
        *run("c", 4, 5, 60, reads=["b"]),
    ]
    load(database, tmp_path, events)

    assert select(database, "select process, depends_on from dbml_dependencies") == [("c", "b")]


def test_a_folder_with_a_file_for_each_event_loads(database, tmp_path):
    for number, one in enumerate(reversed(night(1)[:6])):
        (tmp_path / f"event-{number}.json").write_text(json.dumps(one))

    load_files(database, [tmp_path])

    assert runs(database) == [("orders", run_id("orders"), "finished", 1800)]


def test_events_that_cannot_be_taken_wait_and_show_in_health(database, monkeypatch):
    receive(database, run("orders", 0, 5))
    with monkeypatch.context() as patch:
        patch.setattr(intake, "store_documents", lambda *_: 1 / 0)
        intake.catch_up(database)
    assert select(database, "select is_failing, rows_behind from dbml_health where job = 'lineage'") == [(1, 2)]

    intake.catch_up(database)
    refresh(database)

    assert (problems(database), len(runs(database)), Inbox(database).count()) == ({}, 1, 0)


def test_events_that_nothing_takes_show_in_health(postgres_database, monkeypatch):
    monkeypatch.setattr("dbml.sources.lineage.inbox.now_ms", lambda: 0)
    receive(postgres_database, run("orders", 0, 5))

    assert list(problems(postgres_database)) == ["lineage/waiting"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_failed_job_fails_its_spark_application(database, step):
    job = run("write", 1, 5, outcome="FAIL", parent="app")
    for one in job:
        one["job"]["facets"] = {"jobType": {"jobType": "SQL_JOB", "integration": "SPARK"}}
    for one in [*run("app", 0, 9), *job, *run("tidy", 6, 8, parent="app")][::step]:
        receive(database, [one])
        intake.take_received(database, refresh=True)

    assert runs(database) == [("app", run_id("app"), "failed", 480)]


@pytest.mark.parametrize(("between", "state"), [("RUNNING", "failed"), ("START", "finished")])
def test_a_failure_stands_until_the_run_starts_again(database, tmp_path, between, state):
    load(database, tmp_path, [*run("a", 0, 5, outcome="FAIL"), event("a", between, 6), event("a", "COMPLETE", 7)])

    assert [row[2] for row in runs(database)] == [state]


def test_half_a_character_in_a_namespace_holds_up_no_event(database):
    receive(database, [*run("a", 0, 5, namespace="x\ud800"), *run("b", 6, 7)])
    intake.take_received(database, refresh=True)

    assert [row[0] for row in runs(database)] == ["x?/a", "b"]


@pytest.mark.parametrize("opening", ["// exported on Monday", 'ducer": "torn"}'])
def test_a_file_that_opens_with_a_stray_line_is_still_recognised(database, tmp_path, opening):
    path = tmp_path / "events.jsonl"
    path.write_text("\n".join([opening, *map(json.dumps, night(1))]))

    (source,) = load_files(database, [path]).sources

    assert (source.preset, source.rejected_count) == ("openlineage", 1)
