"""On what real dbt wrote: see tests/dbt."""

import json
import shutil
from datetime import datetime, timedelta
from itertools import permutations

import pytest

from dbml.errors import DbmlError
from dbml.sources.dbt.graphs import waits
from dbml.sources.dbt.invocations import process_name
from dbml.sources.load import load_files
from tests.dbt.record import RECORDINGS
from tests.sources.presets.exports import load_text, runs, select


def recorded(name):
    return json.loads((RECORDINGS / name / "run_results.json").read_text())


def invocation_id(name):
    return recorded(name)["metadata"]["invocation_id"]


def seconds(first, last):
    started, ended = recorded(first)["metadata"]["invocation_started_at"], recorded(last)["metadata"]["generated_at"]
    return pytest.approx((datetime.fromisoformat(ended) - datetime.fromisoformat(started)).total_seconds(), abs=0.01)


def load(database, folder, document):
    return load_text(database, folder, json.dumps(document), name="run_results.json")


def links(database):
    rows = select(database, "select process, activity, depends_on from dbml_step_dependencies where origin = 'preset'")
    return {(process, step.split(".")[2], parent.split(".")[2]) for process, step, parent in rows}


def test_a_folder_of_artefacts_gives_runs_and_the_graph(database):
    report = load_files(database, [RECORDINGS])

    assert runs(database) == [
        ("shop build", invocation_id("whole"), "finished", seconds("whole", "whole")),
        ("shop build", invocation_id("with_error"), "finished", seconds("with_error", "retry")),
        ("shop --select orders", invocation_id("selection"), "finished", seconds("selection", "selection")),
    ]
    assert select(database, "select process from dbml_process_summary order by length(process)") == [
        ("shop build",),
        ("shop --select orders",),
    ]
    assert select(database, "select excluded_reason from dbml_cases where process like '%orders'") == [(None,)]
    assert "This `dbt compile` ran nothing, so it is no run." in report.sources[0].notes
    assert {link[1:] for link in links(database)} == {
        ("orders", "raw_orders"),
        ("no_free_orders", "orders"),
        ("unique_orders_id", "orders"),
        # Through an ephemeral model, and after the tests.
        ("revenue", "orders"),
        ("revenue", "no_free_orders"),
        ("revenue", "unique_orders_id"),
        ("report", "revenue"),
    }


def test_target_holds_much_else_and_its_manifest_serves_later_loads(database, tmp_path):
    shutil.copy(RECORDINGS / "manifest.json", tmp_path)
    for name in ("semantic_manifest.json", "graph_summary.json", "perf_info.json"):
        (tmp_path / name).write_text("{}")
    load_files(database, [tmp_path])
    shutil.copy(RECORDINGS / "whole" / "run_results.json", tmp_path)

    report = load_files(database, [tmp_path])

    assert [source.outcome for source in report.sources] == ["unchanged", "loaded"]
    assert ("shop build", "report", "revenue") in links(database)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_retry_joins_the_run_that_it_retries_in_any_order(database, tmp_path, order):
    day = recorded("with_error")["metadata"]["generated_at"][:10]
    day_before = str((datetime.fromisoformat(day) - timedelta(days=1)).date())
    older = json.dumps(recorded("with_error")).replace(day, day_before).replace(invocation_id("with_error"), "older")
    documents = [json.loads(older), recorded("with_error"), recorded("retry")]
    for index in order:
        load(database, tmp_path, documents[index])

    assert [row[:3] for row in runs(database)] == [
        ("shop build", "older", "failed"),
        ("shop build", invocation_id("with_error"), "finished"),
    ]
    attempts = "select attempt_count from dbml_steps where activity = 'model.shop.revenue' order by 1"
    assert select(database, attempts) == [(1,), (2,)]


def test_a_retry_alone_does_not_pass_for_a_quick_run(database, tmp_path):
    load(database, tmp_path, recorded("retry"))

    assert [row[0] for row in runs(database)] == ["shop build (retry)"]


@pytest.mark.parametrize(
    ("status", "state"),
    [
        *((status, "finished") for status in ("success", "pass", "warn", "no-op", "reused")),
        *((status, "failed") for status in ("error", "fail", "runtime error", "partial success")),
        ("unheard of", "running"),
    ],
)
def test_every_status(database, tmp_path, status, state):
    document = recorded("whole")
    document["results"][2]["status"] = status

    report = load(database, tmp_path, document)

    assert [row[2] for row in runs(database)] == [state]
    assert bool(report.rejected_count) == (status == "unheard of")


def test_an_older_schema_and_a_failure_with_no_times(database, tmp_path):
    document = recorded("selection")
    document["metadata"]["dbt_schema_version"] = "https://schemas.getdbt.com/dbt/run-results/v1.json"
    del document["metadata"]["invocation_started_at"]
    document |= {"args": {"which": "run", "models": ["orders"]}, "elapsed_time": 60}
    document["results"][-1] |= {"status": "error", "timing": []}

    load(database, tmp_path, document)

    assert runs(database) == [
        ("shop --models orders", invocation_id("selection"), "failed", pytest.approx(60, abs=0.01))
    ]


def test_an_edited_artefact_is_refused_with_what_it_lacks(database, tmp_path):
    document = recorded("whole")
    del document["results"]

    with pytest.raises(DbmlError, match=r"run_results.json: it is not as dbt writes it \(it has no 'results'\)"):
        load(database, tmp_path, document)


def test_a_process_is_named_by_what_was_asked_for_and_never_by_variables():
    def name(**arguments):
        return process_name("shop", {"which": "run", "vars": {"password": "hunter2"}} | arguments)

    assert name() == "shop"
    assert name(select=["b", "a"]) == name(select=["a b"]) == "shop --select a b"
    assert name(which="test", target="dev", full_refresh=True) == "shop test --target dev --full-refresh"
    assert name(select=["x" * 600]) != name(select=["x" * 601])


def test_a_test_holds_up_only_what_follows_all_that_it_tests():
    graph = {"a": [], "b": [], "c": ["a"], "d": ["a", "b"], "test.ab": ["a", "b"], "unit_test.c": ["c"]}

    found = waits(graph, set(graph))

    assert (found["c"], found["d"], found["unit_test.c"]) == ({"a", "unit_test.c"}, {"a", "b", "test.ab"}, {"a"})


@pytest.mark.parametrize(
    ("materialized", "changes", "state"),
    [
        ("table", {}, "failed"),
        ("ephemeral", {}, "finished"),
        ("table", {"selectors": {"nightly": {"default": True}}}, "finished"),
        ("table", {"metadata": {"invocation_id": "a later one"}}, "finished"),
    ],
)
def test_a_whole_build_that_lacks_a_model_was_interrupted(database, tmp_path, materialized, changes, state):
    document = recorded("whole")
    nodes = {"model.shop.last": {"raw_code": "select 1", "config": {"materialized": materialized}}}
    (tmp_path / "manifest.json").write_text(json.dumps({"metadata": document["metadata"], "nodes": nodes} | changes))

    load(database, tmp_path, document)

    assert [row[2] for row in runs(database)] == [state]
