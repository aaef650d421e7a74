"""Fits a race: first what may happen, then how often."""

from dataclasses import replace

import numpy as np

from dbml.structure.log import Flags, VariantLog
from dbml.structure.race.choices import Choices
from dbml.structure.race.concurrency import find_concurrency
from dbml.structure.race.model import Figures, Race, RaceCondition, RaceRule
from dbml.structure.race.places import FIRM_RUNS, find_places

BAN_ROUNDS = 6
# Rounds of effects are fewer in a large log, to keep within this many pairs in all.
PAIR_BUDGET = 600_000
LONG_CASE, SAMPLE_STATES, LEAST_SAMPLE = 50, 4000, 20


def fit_race(log: VariantLog, *, effect_rounds: int = 8) -> Race:
    concurrent = find_concurrency(log)
    race = Race(log.token_count, find_places(log, concurrent), _loop_limits(log), [], np.zeros(log.token_count))
    sample = _sample(log)
    race, choices = _add_bans(sample, race, concurrent, Figures(log))
    if not len(choices.state) or not effect_rounds:
        return race
    rounds = min(effect_rounds, PAIR_BUDGET // len(choices.state) if sample is log else 1)
    return _add_effects(choices, race, rounds)


def _sample(log: VariantLog) -> VariantLog:
    """Where cases are long and nearly all differ, a few of them hold enough choices to give the rates."""
    length = len(log.states.last) / len(log.counts)
    size = max(int(SAMPLE_STATES / length), LEAST_SAMPLE)
    is_sampled = length >= LONG_CASE and len(log.counts) > max(size, log.counts.sum() / 2)
    return log.subset(np.arange(len(log.counts))[-size:]) if is_sampled else log


def _loop_limits(log: VariantLog) -> list[RaceRule]:
    """A loop may go twice as many rounds as it ever has."""
    runs = log.run_counts
    most, case_counts = runs.max(axis=0), log.counts @ (runs > 0)
    return [
        RaceRule(token, RaceCondition(token, int(2 * most[token])), is_firm=bool(case_counts[token] >= FIRM_RUNS))
        for token in np.flatnonzero(most > 1).tolist()
    ]


def _add_bans(log: VariantLog, race: Race, concurrent: Flags, whole: Figures) -> tuple[Race, Choices]:
    choices = Choices(log, race)
    race = choices.fit(race)
    for _ in range(BAN_ROUNDS):
        if not len(choices.state) or not (bans := choices.new_bans(race, concurrent, whole)):
            break
        race = replace(race, bans=race.bans + bans)
        choices = Choices(log, race)
        race = choices.fit(race)
    return race, choices


def _add_effects(choices: Choices, race: Race, rounds: int) -> Race:
    race = choices.fit(race)
    for _ in range(rounds):
        if not (effects := choices.new_effects(race)):
            break
        race = choices.fit(
            replace(race, effects=race.effects + effects, weights=np.pad(race.weights, (0, len(effects))))
        )
    return race
