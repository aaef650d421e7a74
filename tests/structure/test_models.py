"""What the next-step models learn, on logs whose process is known."""

from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.process_trees import random_log
from benchmarks.structure_logs import as_log
from dbml.structure.families import fit, grid
from dbml.structure.judging import UNEXPECTED_BELOW, chances_after, find_surprises
from dbml.structure.log import Trace, VariantLog
from dbml.structure.race.fitting import fit_race
from dbml.structure.race.graph import export
from dbml.structure.race.places import enabled_pairs
from dbml.structure.runtime import next_chances
from dbml.structure.scores import hold_out, run_fold, score
from dbml.structure.simulation import simulate
from tests.support.traces import interleavings, log_of


def tokens(steps):
    return [ord(letter) - ord("a") + 1 for letter in steps]


def likely(graph, steps):
    """The end of the case is a full stop."""
    chances = chances_after(graph, tokens(steps))
    return {
        ".abcdefghijklmnop"[token]: pytest.approx(chances[token], abs=0.03) for token in np.flatnonzero(chances > 0.01)
    }


def surprise_at(graph, steps):
    (surprise,) = find_surprises(graph, [Trace.of(tokens(steps))], [0])
    return surprise and surprise.position


def test_the_one_order_in_which_a_branch_overtakes_another_need_not_have_been_seen():
    orders = {f"a{order}j": 4000 * chance for order, chance in interleavings("bcde", "fghi").items()}
    del orders["abcdefghij"]
    graph = fit("race", log_of(orders), {})
    assert chances_after(graph, tokens("abcd"))[tokens("e")] > UNEXPECTED_BELOW
    assert surprise_at(graph, "abcdefghij") is None
    assert [surprise_at(graph, steps) for steps in ("abdcefghij", "abcdefghji", "abcdeefghij")] == [2, 8, 5]


def test_the_alternatives_of_a_choice_in_one_branch_stay_exclusive():
    orders = {f"a{order}g": 400 * chance for pick in "bc" for order, chance in interleavings(pick + "d", "ef").items()}
    assert set(likely(fit("race", log_of(orders), {}), "abe")) == {"d", "f"}


def test_a_parallel_block_that_may_be_skipped_is_finished_once_begun():
    middles = {"": 2, **dict.fromkeys(interleavings("b", "c"), 1)}
    graph = fit(
        "race", log_of({f"a{mid}d{x}{y}": 100 * n for mid, n in middles.items() for x in "ef" for y in "gh"}), {}
    )
    assert likely(graph, "a") == {"b": 0.25, "c": 0.25, "d": 0.5}
    assert likely(graph, "ab") == {"c": 1}


def test_a_late_choice_follows_an_early_one_and_the_others_stay_free():
    orders = {f"{first}{x}{y}{z}{last}": 100 for (first, last), x, y, z in product(["ai", "bj"], "cd", "ef", "gh")}
    del orders["acegi"]
    graph = fit("race", log_of(orders), {})
    assert set(likely(graph, "ace")) == {"g", "h"}
    assert likely(graph, "aceg") == {"i": 1}
    assert surprise_at(graph, "acegj") == 4


def test_a_loop_may_go_further_than_it_has_but_not_for_ever():
    graph = fit("race", log_of({"a" + "bc" * rounds + "d": 64 / 2**rounds for rounds in range(1, 7)}), {})
    assert likely(graph, "abc") == {"b": 0.48, "d": 0.52}
    assert surprise_at(graph, "a" + "bc" * 8 + "d") is None
    assert surprise_at(graph, "a" + "bc" * 20 + "d") == 25


def test_steps_that_overlap_in_time_may_start_in_either_order():
    overlapping = Trace((1, 2, 3, 4), np.array([1, 3, 4, 7]), np.array([2, 5, 6, 8]), np.arange(4))
    assert surprise_at(fit("race", VariantLog.of([overlapping] * 50, 5), {}), "acbd") is None
    assert surprise_at(fit("race", log_of({"abcd": 50}), {}), "acbd") == 1


def test_steps_at_one_moment_may_be_logged_in_any_order():
    graph = fit("race", log_of({"abcde": 50}), {})
    tied = [
        Trace((1, *order, 5), np.arange(5), np.arange(5), np.array([0, 1, 1, 1, 2]))
        for order in permutations([2, 3, 4])
    ]
    assert find_surprises(graph, tied, [0] * 6) == [None] * 6


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_a_random_process_is_learned_nearly_as_well_as_noise_allows(seed):
    log = as_log(random_log(seed, 3000))
    (split,) = hold_out(len(log.counts), 0.2, 1, np.random.default_rng(0))
    whole = run_fold(log, np.zeros_like(split), "race", {}, 0)
    assert whole.scores.precision > whole.ceiling.precision - 0.05
    assert run_fold(log, split, "race", {}, 0).scores.generalisation > 0.5


@settings(max_examples=40)
@given(st.dictionaries(st.text("abcde", min_size=1, max_size=7), st.sampled_from([1, 3, 60]), min_size=1, max_size=10))
def test_no_case_surprises_the_model_that_was_fitted_to_it_and_the_graph_agrees_with_the_fit(counts):
    log = log_of(counts)
    race = fit_race(log)
    graph, states = export(race), log.states
    assert find_surprises(graph, log.traces, [0] * len(counts)) == [None] * len(counts)
    chances = next_chances(graph, states.prefixes(np.arange(len(states.last))))
    is_enabled = np.zeros(chances.shape, bool)
    is_enabled[enabled_pairs(race.places, states, log.token_count)] = True
    assert is_enabled[np.arange(len(chances)), states.following].all()
    assert (chances * is_enabled).sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_long_cases_that_all_differ_give_firm_branches_and_no_false_flag():
    rng = np.random.default_rng(0)
    branches = np.arange(1, 91).reshape(3, 30)
    runs = [(*branches.flat[np.argsort(rng.exponential(size=(3, 30)).cumsum(axis=1).ravel())], 91) for _ in range(200)]
    graph = fit("race", VariantLog.of(list(map(Trace.of, runs[:160])), 92), {})
    later = list(map(Trace.of, runs[160:]))
    swapped = [Trace.of({40: 41, 41: 40}.get(token, token) for token in trace.steps) for trace in later]
    assert sum(map(bool, find_surprises(graph, later, [0] * 40))) <= 1
    assert all(find_surprises(graph, swapped, [0] * 40))


def test_a_simulation_ends_even_if_the_model_would_not():
    race = fit_race(log_of({"aa": 1, "a": 1}))
    race.bans.clear()
    race.weights[0] = -30
    assert simulate(export(race), 100, 20, np.random.default_rng(0)) == {(1,) * 21: 100}


def test_the_scores_follow_their_definitions():
    scores = score(np.array([50, 10, 5]), np.array([40, 40, 20]), np.array([False, False, True]))
    assert (scores.fitness, scores.precision, scores.generalisation) == (50 / 80, 55 / 100, 5 / 20)


@pytest.mark.parametrize(
    ("family", "changes"), [("lstm", {}), ("gru", {"has_embedding": True, "layers": 2}), ("transformer", {})]
)
def test_each_network_learns_a_choice_and_is_exported(family, changes):
    graph = fit(family, log_of({"abd": 300, "ace": 100}), {"most_batches": 60, "penalty": 0, "window": 3, **changes})
    assert [chances_after(graph, tokens(steps)).argmax() for steps in ("", "a", "ab", "ac", "ace")] == [1, 2, 4, 5, 0]


def test_the_networks_grid_is_the_published_one_and_starts_with_its_winner():
    assert len(grid("lstm")) == 180
    assert grid("lstm")[0] == {"has_embedding": False, "layers": 1, "width": 32, "penalty": 0.001, "dropout": 0.4}


def test_a_variant_keeps_the_trace_that_shows_its_steps_overlapping():
    side_by_side = Trace((1, 2), np.array([0, 1]), np.array([2, 3]), np.array([0, 1]))
    in_turn = Trace((1, 2), np.array([0, 2]), np.array([1, 3]), np.array([0, 2]))

    assert VariantLog.of([in_turn, side_by_side, in_turn], 3).traces[0] is side_by_side


def test_a_stored_setting_that_no_longer_exists_is_passed_over():
    log = log_of({"abc": 30, "acb": 20})
    assert fit("race", log, {"effect_rounds": 2, "overlooks_absent": True}) == fit("race", log, {"effect_rounds": 2})
