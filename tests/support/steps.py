"""Runs whose steps follow a known graph, with random lengths."""

from datetime import timedelta

import numpy as np

from tests.support.nights import at

# Each step's usual minutes and parents, parents first. `orders` and `stock` take turns at ending last.
DIAMOND = {
    "extract": (10, []),
    "orders": (20, ["extract"]),
    "stock": (20, ["extract"]),
    "merge": (10, ["orders", "stock"]),
    "mail": (2, ["merge"]),
}


def graph_run(graph, day, rng, *, process="load", pace=1.0, clock="01:00", without=(), noise=0.15):
    """The rows of a finished run. A number among a step's parents is the minute before which it does not start."""
    start, ends, rows = at(day, clock), {}, []
    for step, (minutes, parents) in graph.items():
        ends[step] = began = max((ends.get(parent, parent) for parent in parents), default=0)
        if step not in without:
            began += rng.uniform(0, 0.05) * bool(parents)
            ends[step] = began + minutes * pace * rng.lognormal(0, noise)
            rows += [(step, began, "start"), (step, ends[step], "complete")]
    rows.append((None, max(ends.values()), "case_end"))
    return [(process, f"day{day}", step, start + timedelta(seconds=round(60 * m)), kind) for step, m, kind in rows]


def graph_runs(graph, days, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [row for day in days for row in graph_run(graph, day, rng, **options)]


def rows_of(day, *events, process="load"):
    """An open run from (clock, step, event type)."""
    return [(process, f"day{day}", step, at(day, clock), kind) for clock, step, kind in events]
