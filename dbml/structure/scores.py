"""Fitness, precision and generalisation: how well a simulated log matches the variants seen and those held out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from dbml.learning.families.family import Parameters
from dbml.structure.families import fit
from dbml.structure.log import Flags, Integers, Variant, VariantLog
from dbml.structure.simulation import simulate, step_limit

CEILING_DRAWS = 20
SCORE_NAMES = ("fitness", "precision", "generalisation")


@dataclass(frozen=True)
class Scores:
    fitness: float
    precision: float
    generalisation: float


@dataclass(frozen=True)
class Fold:
    """`is_held_out` has a value for each variant of the log."""

    is_held_out: Flags
    simulated: Counter[Variant]
    scores: Scores
    ceiling: Scores


def run_fold(log: VariantLog, is_held_out: Flags, family: str, settings: Parameters, seed: int) -> Fold:
    """Train on the variants that are not held out, and simulate a log as large as the whole."""
    rng = np.random.default_rng(seed)
    graph = fit(family, log.subset(~is_held_out), settings, seed)
    simulated = simulate(graph, int(log.counts.sum()), step_limit(log), rng)
    matched = np.array([simulated[variant] for variant in log.variants])
    # The true process would give another sample, which differs from this one by chance.
    redrawn = rng.multinomial(log.counts.sum(), log.counts / log.counts.sum(), (2, CEILING_DRAWS))
    return Fold(
        is_held_out, simulated, score(matched, log.counts, is_held_out), score(redrawn[0], redrawn[1], is_held_out)
    )


def score(simulated: Integers, observed: Integers, is_held_out: Flags) -> Scores:
    """Both have the cases of each of the log's variants, or a row of those for each of several draws."""
    shared = np.minimum(simulated, observed)
    fitness, precision, generalisation = (
        float(shared[..., part].sum() / max(int(observed[..., part].sum()), 1))
        for part in (~is_held_out, slice(None), is_held_out)
    )
    return Scores(fitness, precision, generalisation)


def hold_out(variant_count: int, share: float | None, fold_count: int, rng: np.random.Generator) -> list[Flags]:
    """A random share of the variants for each fold or, with None, one variant that no other fold has."""
    if share is None:
        return [np.arange(variant_count) == number for number in rng.permutation(variant_count)[:fold_count]]
    size = min(max(round(share * variant_count), 1), variant_count - 1)
    return [rng.permutation(variant_count) < size for _ in range(fold_count)]
