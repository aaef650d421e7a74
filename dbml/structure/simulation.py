"""Plays a model out. Cases with the same steps so far share one call of the model."""

from collections import Counter

import numpy as np

from dbml.structure.log import BOUNDARY, Integers, Variant, VariantLog
from dbml.structure.runtime import next_chances


def simulate(graph: bytes, case_count: int, most_steps: int, rng: np.random.Generator) -> Counter[Variant]:
    """The variants of so many cases. A case that has not ended after `most_steps` is cut off, one step later."""
    variants = Counter[Variant]()
    prefixes, counts = np.full((1, 1), BOUNDARY), np.array([case_count])
    while len(prefixes) and prefixes.shape[1] <= most_steps + 1:
        chances = next_chances(graph, prefixes)
        drawn = rng.multinomial(counts, chances / chances.sum(axis=1, keepdims=True))
        variants.update(_counted(prefixes, drawn[:, BOUNDARY]))
        drawn[:, BOUNDARY] = 0
        parents, tokens = np.nonzero(drawn)
        prefixes, counts = np.column_stack([prefixes[parents], tokens]), drawn[parents, tokens]
    variants.update(_counted(prefixes, counts))
    return variants


def step_limit(log: VariantLog) -> int:
    """Longer than any case of the log, so that a case that is cut off matches none."""
    return 2 * max(map(len, log.variants)) + 10


def _counted(prefixes: Integers, counts: Integers) -> dict[Variant, int]:
    return dict(zip(map(tuple, prefixes[counts > 0, 1:].tolist()), counts[counts > 0].tolist(), strict=True))
