"""The six processes of Peeperkorn et al. as logs, and the scores that they published for their LSTM."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from dbml.structure.log import Trace, VariantLog

CASE_COUNT = 12_000
# Fitness, precision and generalisation, by what was left out.
PUBLISHED = {
    1: {"one": (0.94, 0.94, 0.79), 0.2: (0.93, 0.89, 0.72)},
    2: {"one": (0.94, 0.94, 0.92), 0.2: (0.93, 0.92, 0.89)},
    3: {"one": (0.94, 0.94, 0.91), 0.2: (0.93, 0.92, 0.85)},
    4: {"one": (0.95, 0.95, 0.75), 0.2: (0.94, 0.87, 0.61)},
    5: {"one": (0.92, 0.92, 0.68), 0.2: (0.94, 0.84, 0.47)},
    6: {"one": (0.93, 0.93, 0.92), 0.2: (0.93, 0.92, 0.83)},
}


def published_cases(folder: Path, number: int, seed: int = 0) -> Counter[tuple[str, ...]]:
    table = pd.read_csv(folder / "structure" / f"model{number}.csv")
    counts = np.random.default_rng(seed).multinomial(CASE_COUNT, table["probability"] / table["probability"].sum())
    return +Counter({tuple(text.split()): int(count) for text, count in zip(table["variant"], counts, strict=True)})


def as_log(cases: Counter) -> VariantLog:
    tokens = {name: token for token, name in enumerate(sorted({name for steps in cases for name in steps}), 1)}
    return VariantLog(
        [Trace.of(map(tokens.get, steps)) for steps in cases], np.array(list(cases.values())), len(tokens) + 1
    )
