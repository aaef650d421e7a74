import numpy as np
import pytest

from dbml.forecast.steps.links import StepLink, in_order
from tests.support.logs import execute
from tests.support.nights import at, load_log, select, tick
from tests.support.steps import DIAMOND, graph_run, graph_runs, rows_of

LINKS = "select * from dbml_step_dependencies"


def pairs(graph):
    return {(step, parent) for step, (_, parents) in graph.items() for parent in parents if parent in graph}


def learned(database, process="load"):
    links = select(database, f"{LINKS} where process = '{process}'")
    return set(zip(links["activity"], links["depends_on"], strict=True))


def test_the_graph_is_learned_with_its_evidence_and_no_decoy(database):
    decoys = {
        # Each has always ended before `merge` starts, or starts after `extract` has ended.
        "short_neighbour": (3, []),
        "by_the_clock": (5, [90]),
    }
    rng = np.random.default_rng(0)
    paces = rng.lognormal(0, 0.15, 30)
    load_log(database, *(graph_run(DIAMOND | decoys, day, rng, pace=pace) for day, pace in enumerate(paces, 1)))
    tick(database, at(3, "12:00"))
    assert learned(database) == set()

    tick(database, at(31))
    assert learned(database) == pairs(DIAMOND)
    links = select(database, LINKS)
    assert set(links["origin"]) == {"learned"}
    assert set(links["support"]) == {30}
    assert links.groupby("activity")["last_share"].sum().tolist() == pytest.approx([1] * 4)


def test_random_graphs_give_no_false_edge_and_most_true_ones(database):
    rng, graphs = np.random.default_rng(1), {}
    for number in range(6):
        graph = graphs[f"p{number}"] = {}
        for step in range(12):
            parents = rng.choice(list(graph), min(rng.integers(3), step), replace=False) if step else []
            graph[f"s{step}"] = (rng.uniform(5, 15), list(parents))
    load_log(database, *(graph_runs(graph, range(1, 31), process=name, noise=0.3) for name, graph in graphs.items()))
    tick(database, at(31, "12:00"))
    found = {name: learned(database, name) for name in graphs}
    assert all(found[name] <= pairs(graph) for name, graph in graphs.items())
    only_parents = [(name, s, p[0]) for name, graph in graphs.items() for s, (_, p) in graph.items() if len(p) == 1]
    assert all((step, parent) in found[name] for name, step, parent in only_parents)


def test_a_retired_step_is_bridged_and_an_optional_one_is_not(database):
    chain = {"a": (5, []), "old": (5, ["a"]), "b": (5, ["old"]), "maybe": (5, ["b"]), "c": (5, ["maybe"])}
    rng = np.random.default_rng(0)
    left_out = [["old"] * (day > 20) + ["maybe"] * (day % 2) for day in range(31)]
    load_log(database, *(graph_run(chain, day, rng, without=left_out[day]) for day in range(1, 31)))
    tick(database, at(31))
    assert learned(database) == {("b", "a"), ("maybe", "b"), ("c", "maybe")}


def test_steps_that_are_logged_at_one_moment_do_not_wait_for_each_other(database):
    days = range(1, 11)
    events = [("01:00", "a", "complete"), ("01:00", "b", "complete"), ("01:30", None, "case_end")]
    load_log(database, *(rows_of(day, *events) for day in days))
    tick(database, at(11))
    assert learned(database) == set()


def test_given_links_replace_the_learned_ones(database):
    graph = {"a": (5, []), "b": (30, []), "c": (5, ["b"])}
    load_log(database, graph_runs(graph, range(1, 11)), rows_of(11, ("01:00", "a", "start"), ("01:00", "b", "start")))
    execute(
        database,
        "insert into dbml_step_links (process_key, activity_key, parent_key, origin) "
        "select c.process_key, c.activity_key, a.activity_key, 'preset' from dbml_activities c, dbml_activities a "
        "where c.activity = 'c' and a.activity = 'a'",
    )
    tick(database, at(11, "01:01"))
    assert learned(database) == {("c", "a")}
    assert select(database, "select waiting_on from dbml_step_forecast where activity = 'c'")["waiting_on"][0] == "a"


def test_a_cycle_loses_its_weakest_link():
    links = [StepLink(0, 1, last_count=9), StepLink(1, 2, last_count=1), StepLink(2, 0, last_count=9)]
    assert in_order(3, links) == ([1, 0, 2], [links[0], links[2]])
