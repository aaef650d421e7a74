"""Which features a model may read: those that vary, are present, bear on the target, and do not repeat another."""

import numpy as np
import pandas as pd

from dbml.learning.runtime import Numbers
from dbml.risk.sampling import Examples

LEAST_PRESENT_SHARE = 0.05
MOST_CORRELATION = 0.9
MOST_KEPT = 64
SHORTER_LISTS = (8, 20)
CORRELATION_ROWS = 5000


def unusable(examples: Examples) -> dict[str, str]:
    """By name, why. A feature that is present mostly before incidents is not mostly empty."""
    is_present = ~np.isnan(examples.matrix)
    classes = [is_present[examples.labels == label] for label in np.unique(examples.labels)]
    is_empty = np.max([rows.mean(axis=0) for rows in classes], axis=0) < LEAST_PRESENT_SHARE
    is_constant = is_present.all(axis=0) & (examples.matrix == examples.matrix[0]).all(axis=0)
    reasons = np.select([is_empty, is_constant], ["mostly empty", "constant"], "")
    return {name: str(reason) for name, reason in zip(examples.names, reasons, strict=True) if reason}


def shortlists(examples: Examples, importance: Numbers) -> tuple[list[list[str]], dict[str, str]]:
    """Lists to try, the default first, and why a feature would be left out of them.

    The last list keeps correlated features, since the difference between two can be what matters.
    """
    order = np.argsort(-importance, kind="stable")
    ranked = [examples.names[number] for number in order[: max(np.count_nonzero(importance), 1)]]
    reasons = dict.fromkeys(examples.names, "unrelated") | dict.fromkeys(ranked, "adds too little")
    ranked = ranked[: 2 * MOST_KEPT]
    rows = examples.only(ranked).matrix[:: len(examples) // CORRELATION_ROWS + 1]
    # Spearman's correlation, with a gap ranked as a value of its own.
    correlation = pd.DataFrame(rows, columns=ranked).rank(na_option="bottom").corr().abs()
    distinct: list[str] = []
    for name in ranked:
        if (correlation[name][distinct] > MOST_CORRELATION).any():
            reasons[name] = "correlated"
        else:
            distinct.append(name)
    lists = [*(distinct[:count] for count in (MOST_KEPT, *SHORTER_LISTS)), ranked[:MOST_KEPT]]
    return [list(names) for names in dict.fromkeys(map(tuple, lists))], reasons
