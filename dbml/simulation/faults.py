"""Faults put into otherwise normal runs, with labels, to measure anomaly detection."""

from dataclasses import dataclass

import numpy as np

from dbml.simulation.estate import Chain, Flags
from dbml.simulation.runs import NO_STEP, Draws

KINDS = ("slow_run", "slow_step", "skipped_step", "few_rows")
SLOWDOWN = 3
ROW_SHRINKAGE = 50
LASTING_FACTORS = (0.5, 2.0)


@dataclass(frozen=True)
class Fault:
    kind: str
    activity: str | None


def inject_faults(rng: np.random.Generator, chain: Chain, draws: Draws, is_chosen: Flags) -> dict[int, Fault]:
    """Put one fault into each chosen run that has no error, and return the labels by run."""
    faults = {}
    for run in np.flatnonzero(is_chosen & (draws.error_step == NO_STEP)):
        kind = KINDS[rng.integers(len(KINDS))]
        # By duration: a one-second step that takes three is a fault to nobody.
        step = rng.choice(len(chain.activities), p=chain.step_seconds / chain.step_seconds.sum())
        if kind == "slow_run":
            draws.work_seconds[run] *= SLOWDOWN
        elif kind == "slow_step":
            draws.work_seconds[run, step] *= SLOWDOWN
        elif kind == "skipped_step":
            draws.work_seconds[run, step] = 0
        else:
            draws.row_counts[run, step] //= ROW_SHRINKAGE
        faults[int(run)] = Fault(kind, None if kind == "slow_run" else chain.activities[step])
    return faults
