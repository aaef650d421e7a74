"""Features that join others. A tree splits on one column at a time, so it is slow to find a difference or a minimum."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from dbml.learning.runtime import Matrix
from dbml.risk.names import Feature

CHANGE, SINCE_ANY = "change", "hours_since_any"
FIRST_WORD = re.compile(r"[^\W\d_]+")

# By name, the features that one is made of.
Combined = Mapping[str, list[str]]


def combinations(names: Sequence[str], horizon_ms: int) -> dict[str, list[str]]:
    """Each measure's latest value less its mean over one horizon, and the time since any signal of a family.

    A family is the kinds that begin with the same word, as disk_full and disk_slow do. All signals are one too.
    """
    combined, families = {}, defaultdict(list)
    for name in names:
        feature = Feature.parse(name)
        if feature.statistic == "latest":
            mean = Feature(feature.source, "mean", max(horizon_ms, 1000)).name
            combined[mean.replace(":mean:", f":{CHANGE}:")] = [name, mean]
        elif feature.statistic == "hours_since_signal":
            families["*"].append(name)
            if word := FIRST_WORD.match(feature.source):
                families[f"{word[0]}*"].append(name)
    return combined | {f"{family}:{SINCE_ANY}": members for family, members in families.items() if len(members) > 1}


def inputs_of(names: Sequence[str], combined: Combined) -> list[str]:
    return list(dict.fromkeys(part for name in names for part in combined.get(name, [name])))


def combine(inputs: Matrix, names: Sequence[str], combined: Combined) -> Matrix:
    """`inputs` has the columns that `inputs_of` lists."""
    places = {name: place for place, name in enumerate(inputs_of(names, combined))}
    matrix = np.empty((len(inputs), len(names)), np.float32)
    for column, name in enumerate(names):
        parts = inputs[:, [places[part] for part in combined.get(name, [name])]]
        is_change = name in combined and not name.endswith(SINCE_ANY)
        matrix[:, column] = parts[:, 0] - parts[:, 1] if is_change else np.fmin.reduce(parts, axis=1)
    return matrix
