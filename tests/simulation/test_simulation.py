from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dbml.simulation.faults import KINDS
from dbml.simulation.floor import draw_finishes
from dbml.simulation.history import Simulation

SMALL = Simulation(seed=1, chain_count=20, days=63, most_steps=30)
CASE = ["process", "case_id"]


@pytest.fixture(scope="module")
def truth():
    return SMALL.truth()


@pytest.fixture(scope="module")
def log():
    return SMALL.events(until=SMALL.end + timedelta(days=2)).to_pandas()


def test_default_estate_has_every_size_calendar_and_depth():
    chains = Simulation().chains
    depth = {}
    for chain in chains:
        depth[chain.name] = 1 + max((depth[parent] for parent in chain.depends_on), default=0)
    sizes = [len(set(chain.activities)) for chain in chains]
    assert (len(depth), max(depth.values()), min(sizes), max(sizes)) == (100, 6, 4, 750)
    assert {chain.frequency for chain in chains} == {"hourly", "daily", "weekly", "monthly"}
    assert any(stage.branch_count > 1 for chain in chains for stage in chain.stages)


@pytest.mark.parametrize("chain_count", [1, 2, 8, 12])
def test_tiny_estates_work(chain_count):
    simulation = Simulation(chain_count=chain_count, days=1, most_steps=4)
    assert simulation.events().num_rows > 0
    assert simulation.schedules().num_rows == chain_count


def test_seed_fixes_the_history_whatever_its_length():
    short = replace(SMALL, days=9)
    assert short.events().equals(SMALL.events(until=short.end))
    assert not short.events().equals(replace(short, seed=2).events())


@pytest.mark.parametrize("hours", [3.5, 7 * 24, 14 * 24 + 2])
def test_log_can_be_cut_anywhere(hours):
    short = replace(SMALL, days=16)
    cut = short.start + timedelta(hours=hours)
    before, after = short.events(until=cut), short.events(since=cut)
    assert before["occurred_at"][-1].as_py() <= cut < after["occurred_at"][0].as_py()
    assert pa.concat_tables([before, after]).equals(short.events())


def test_log_is_ordered_and_untidy(log):
    assert log["occurred_at"].is_monotonic_increasing
    assert log.duplicated().any()
    assert set(log["event_type"]) == {"start", "complete", "warning", "error", "case_end", "case_failed"}


def test_truth_agrees_with_the_log(truth, log):
    log = log.drop_duplicates()
    log["change"] = log["event_type"].map({"start": 1, "complete": -1, "error": -1}).fillna(0)
    cases = log.groupby(CASE)
    gaps = (cases["occurred_at"].shift(-1) - log["occurred_at"]).dt.total_seconds()
    log["active_seconds"] = gaps.where(cases["change"].cumsum() > 0, 0)
    seen = log.groupby(CASE).agg(
        started_at=("occurred_at", "min"), ended_at=("occurred_at", "max"), net_seconds=("active_seconds", "sum")
    )
    expected = truth[truth["state"] != "not_run"].set_index(CASE)
    pd.testing.assert_frame_equal(seen.loc[expected.index], expected[seen.columns])
    assert (expected["restart_seconds"] > 0).sum() > 10
    assert seen.index.intersection(truth[truth["state"] == "not_run"].set_index(CASE).index).empty


def test_runs_wait_for_their_earliest_start_and_parents(truth):
    runs = truth.assign(day=truth["scheduled_at"].dt.date)
    parents = runs.rename(columns={"process": "depends_on"})
    pairs = runs.merge(SMALL.dependencies().to_pandas()).merge(parents, on=["depends_on", "day"], suffixes=("", "_up"))
    started = pairs[pairs["state"] != "not_run"]
    assert (started["started_at"] > started[["scheduled_at", "ended_at_up"]].max(axis=1)).all()
    assert set(started["state_up"]) == {"finished"}
    assert 0.2 < (started["ended_at_up"] > started["scheduled_at"]).mean() < 0.9


def test_deadlines_are_sometimes_missed(truth):
    assert 0.03 < (truth["ended_at"] > truth["deadline_at"]).mean() < 0.3


def test_early_row_counts_predict_the_duration(truth, log):
    first_rows = log.groupby(CASE)["row_count"].first()
    runs = truth[truth["state"] == "finished"].join(first_rows, on=CASE)
    correlations = runs.groupby("process").apply(lambda runs: runs["row_count"].corr(runs["net_seconds"]))
    assert correlations.median() > 0.6


def test_faults_are_labelled_and_change_nothing_else(truth, log):
    faulty = replace(SMALL, fault_rate=0.05, faults_from_day=14)
    labelled = faulty.truth()
    ratio = labelled["net_seconds"] / truth["net_seconds"]
    assert set(labelled["fault"].dropna()) == set(KINDS)
    assert labelled.dropna(subset="fault")["scheduled_at"].min() >= SMALL.start + timedelta(days=14)
    assert set(ratio[labelled["fault"].isna()].dropna()) == {1}
    assert set(ratio[labelled["fault"] == "slow_run"]) == {3}

    def faulty_steps(events, kind):
        steps = labelled[labelled["fault"] == kind].rename(columns={"fault_activity": "activity"})
        found = events.merge(steps, on=[*CASE, "activity"]).groupby(CASE)
        return found["occurred_at"].max() - found["occurred_at"].min(), found["row_count"].max()

    faulty_log = faulty.events(until=SMALL.end + timedelta(days=2)).to_pandas()
    assert set(faulty_steps(faulty_log, "slow_step")[0] / faulty_steps(log, "slow_step")[0]) == {3}
    assert (faulty_steps(faulty_log, "few_rows")[1] / faulty_steps(log, "few_rows")[1]).max() <= 0.02
    assert faulty_steps(faulty_log, "skipped_step")[0].empty


def test_lasting_change_scales_later_runs_only(truth):
    changed = replace(SMALL, change_rate=0.1, faults_from_day=20)
    ratio = changed.truth()["net_seconds"] / truth["net_seconds"]
    assert len(changed.changes) == 2
    for process, (changed_at, factor) in changed.changes.items():
        is_own, is_later = truth["process"] == process, truth["scheduled_at"] >= changed_at
        assert set(ratio[is_own & ~is_later].dropna()) == {1}
        assert ratio[is_own & is_later].median() == pytest.approx(factor, rel=0.02)


def test_true_distributions_are_calibrated(truth):
    finished = truth[truth["state"] == "finished"].set_index(CASE)
    ends, starts = (finished[column].map(pd.Timestamp.timestamp).to_dict() for column in ("ended_at", "started_at"))
    ranks = {"running": [], "waiting": []}
    for day in range(60):
        as_of = SMALL.start + timedelta(days=day, hours=2 + day % 4, minutes=day)
        for case, samples in draw_finishes(SMALL, as_of, timedelta(hours=2), samples=100, seed=day).items():
            assert samples.min() > as_of.timestamp()
            if case in ends:
                state = "running" if starts[case] <= as_of.timestamp() else "waiting"
                ranks[state].append(np.mean(samples[np.isfinite(samples)] < ends[case]))
    for values in map(np.array, ranks.values()):
        assert len(values) > 80
        assert values.mean() == pytest.approx(0.5, abs=0.08)
        assert np.mean((values >= 0.05) & (values <= 0.95)) == pytest.approx(0.9, abs=0.07)
