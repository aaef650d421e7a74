"""Lays a manifest's graph over the steps that each process of dbt really runs."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from dbml.database.session import Session
from dbml.sources.files.json_lines import Document

type Graph = Mapping[str, Collection[str]]


def read_graph(manifest: Document) -> dict[str, list[str]]:
    """Each node's parents. dbt leaves parent_map null in some manifests, so the nodes themselves are asked first."""
    nodes = {**(manifest.get("nodes") or {}), **(manifest.get("unit_tests") or {})}
    own = {name: (node.get("depends_on") or {}).get("nodes") for name, node in nodes.items()}
    return {name: own.get(name) or (manifest.get("parent_map") or {}).get(name) or [] for name in nodes}


def store_graph(session: Session, project: str, generated_ms: int, graph: Graph) -> None:
    if not session.value("dbt/graphs#make_room", project=project, generated_ms=generated_ms):
        session.run("dbt/graphs#add", project=project, generated_ms=generated_ms, parents=json.dumps(graph))


def step_links(session: Session) -> dict[str, dict[str, set[str]]]:
    """For each process, by the graph that has most of its steps."""
    graphs: list[Graph] = [json.loads(parents) for (parents,) in session.rows("dbt/graphs#all")]
    steps: dict[str, set[str]] = defaultdict(set)
    for process, step in session.rows("dbt/graphs#steps") if graphs else ():
        steps[process].add(step)
    links = {}
    for process, names in steps.items():
        graph = max(graphs, key=lambda graph: len(names & graph.keys()))
        links[process] = waits(graph, names & graph.keys())
    return links


def waits(graph: Graph, steps: set[str]) -> dict[str, set[str]]:
    """Through whatever does not run, such as ephemeral models, and with the tests that `dbt build` puts in between."""
    parents = {step: _reached(graph, graph[step], until=steps) & steps for step in steps}
    tests_of: dict[str, set[str]] = defaultdict(set)
    tests = {step for step in steps if step.startswith("test.")}
    for test in tests:
        for tested in parents[test]:
            tests_of[tested].add(test)
    found = {step: set(names) for step, names in parents.items()}
    for step in steps - tests:
        if step.startswith("unit_test."):
            # It runs before its model, on made-up rows.
            found[step] = {above for model in parents[step] for above in parents[model]}
            for model in parents[step]:
                found[model].add(step)
            continue
        for test in {test for parent in parents[step] for test in tests_of[parent]}:
            # A test holds a node up only if all that it tests comes before that node.
            if parents[test] <= parents[step] or parents[test] <= _reached(graph, graph[step]):
                found[step].add(test)
    return found


def _reached(graph: Graph, starts: Iterable[str], until: Collection[str] = ()) -> set[str]:
    reached: set[str] = set()
    ahead = list(starts)
    while ahead:
        if (node := ahead.pop()) not in reached:
            reached.add(node)
            ahead += () if node in until else graph.get(node, ())
    return reached
