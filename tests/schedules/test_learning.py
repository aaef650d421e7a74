from datetime import timedelta
from graphlib import TopologicalSorter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbml.schedules.evidence import Endings, Starts, find_parents
from dbml.schedules.links import LEARNED, Link, parents_by_process, without_cycles
from dbml.schedules.runs import learn_as_of
from dbml.simulation.nights import NightlyEstate
from dbml.sources.load import load_table
from tests.support.nights import at, case, load_dependencies, load_log, select, tick

NIGHTS = np.arange(60) * 1440.0
MINUTE_MS = 60_000


def parents_found(starts, **others):
    """Times are minutes. Each other process is its starts and its ends."""
    endings = {
        key: Endings(*(np.rint(minutes * MINUTE_MS).astype(np.int64) for minutes in times))
        for key, times in enumerate(others.values())
    }
    findings = find_parents(Starts(np.rint(starts * MINUTE_MS).astype(np.int64)), endings, len(others))
    return {list(others)[finding.parent_key] for finding in findings}


def run(rng, starts, minutes, spread=0.2):
    return starts, starts + minutes * rng.lognormal(0, spread, len(starts))


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("period", [7, 15, 90, 1440, 10_080])
def test_neighbours_by_the_clock_are_no_edge_even_when_both_are_moved(rng, period):
    clock = np.arange(60.0) * period + 60 * (np.arange(60) > 30)
    assert parents_found(clock + 5 + rng.random(60) / 20, neighbour=run(rng, clock, 4, 0.05)) == set()


def test_nights_that_are_late_or_slow_for_all_are_no_edge(rng):
    late = NIGHTS + rng.exponential(30, 60)
    assert parents_found(late + 60, other=run(rng, late, 52, 0.04)) == set()
    slowness = rng.lognormal(0, 0.3, 60)
    parent, bystander = run(rng, NIGHTS, 40 * slowness, 0.02), run(rng, NIGHTS, 36 * slowness, 0.02)
    assert parents_found(parent[1] + rng.random(60), parent=parent, bystander=bystander) == {"parent"}


def test_a_grandparent_and_a_quick_sibling_are_no_edge(rng):
    grandparent = run(rng, NIGHTS, 40)
    parent = run(rng, grandparent[1] + 0.1, 2)
    sibling = run(rng, parent[1] + 0.1, 0.5)
    starts = parent[1] + 1.5 + rng.random(60) / 20
    assert parents_found(starts, grandparent=grandparent, parent=parent, sibling=sibling) == {"parent"}


def test_a_parent_that_is_seldom_last_and_a_clock_beside_the_parents(rng):
    usual, seldom = run(rng, NIGHTS, 60), run(rng, NIGHTS, np.where(np.arange(60) % 8, 30, 110))
    starts = np.maximum.reduce([usual[1], seldom[1], NIGHTS + 60]) + rng.random(60) / 4
    assert parents_found(starts, usual=usual, seldom=seldom) == {"usual", "seldom"}


def test_of_two_hourly_processes_only_the_parent_of_a_daily_child_is_found(rng):
    hours = np.arange(60 * 24) * 60.0
    parent, other = run(rng, hours, 12), run(rng, hours, 11)
    assert parents_found(parent[1][3::24] + 0.2, parent=parent, other=other) == {"parent"}


def test_runs_with_no_schedule(rng):
    parent, other = (run(rng, rng.exponential(900, 60).cumsum(), 20, 0) for _ in range(2))
    assert parents_found(parent[1] + 1, parent=parent, other=other) == {"parent"}


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6))))
def test_cycles_lose_only_learned_links(pairs):
    declared = [Link(key + 1, key, "given") for key in range(3)]
    learned = [Link(child, parent, LEARNED, 9, 1) for child, parent in pairs if child not in {parent, 1, 2, 3}]
    kept = without_cycles(declared + learned)
    TopologicalSorter(parents_by_process(kept)).prepare()
    assert set(declared) <= set(kept)


def edges(database):
    return select(database, "select process, depends_on, origin from dbml_dependencies").to_numpy().tolist()


def chain(days):
    lengths = dict(zip(days, np.random.default_rng(0).uniform(20, 80, len(days)).tolist(), strict=True))
    feed = [case("feed", at(day, "01:00"), minutes) for day, minutes in lengths.items()]
    return feed, [case("report", at(day, "01:00") + timedelta(minutes=m + 0.5), 15) for day, m in lengths.items()]


def test_a_learned_edge_counts_until_a_list_is_declared(database):
    feed, report = chain(range(1, 21))
    load_log(database, *feed, *report, case("feed", at(21, "04:00")))
    tick(database, at(4))
    assert edges(database) == []
    forecast = tick(database, at(21, "04:05"))
    assert edges(database) == [["report", "feed", "learned"]]
    assert select(database, "select support, last_share from dbml_dependencies").to_numpy().tolist() == [[20, 1]]
    assert (forecast["report"].state, forecast["report"].waiting_on_process) == ("waiting", "feed")
    assert select(database, "select process from dbml_schedules")["process"].tolist() == ["feed"]
    for declared, expected in [
        (("report", ""), []),
        (("report", "forget"), [["report", "feed", "learned"]]),
        (("feed", "report"), [["feed", "report", "declared"]]),
    ]:
        load_dependencies(database, declared)
        tick(database, at(21, "04:05"))
        assert edges(database) == expected


def test_an_old_log_is_learned_from_and_so_is_a_parent_loaded_later(database):
    feed, report = chain(range(1, 21))
    load_log(database, *report)
    learn_as_of(database, None)
    load_log(database, *feed)
    learn_as_of(database, None)
    assert edges(database) == [["report", "feed", "learned"]]


def test_an_estate_is_learned_from_its_log_and_only_clocks_get_calendars(database):
    estate = NightlyEstate(seed=1, process_count=16, nights=45, most_steps=2)
    load_table(database, estate.log(), "log")
    tick(database, estate.log()["ended_at"].max())
    truth = {(child, parent): share for child, parent, share in estate.dependencies().to_numpy()}
    found = {(child, parent) for child, parent, _ in edges(database)}
    assert {edge for edge, share in truth.items() if share > 0.3} <= found <= truth.keys()
    with_calendar = select(database, "select process from dbml_schedules")["process"]
    assert "parents" not in {estate.processes[name].start for name in with_calendar}
