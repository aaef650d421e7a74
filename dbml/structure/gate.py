"""What the gate weighs for next steps: how surprised each model is by a process's latest cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dbml.learning.families.family import Parameters
from dbml.learning.gate import Contest, Gate, Judgement
from dbml.structure.families import fit
from dbml.structure.judging import UNEXPECTED_BELOW
from dbml.structure.log import Floats, States, Trace, VariantLog
from dbml.structure.runtime import state_chances
from dbml.structure.traces import UNKNOWN, History
from dbml.structure.trust import LATER_SHARE

# A week of nightly runs has this many to hold out.
LEAST_FAIR_CASES = 4
# Where each step has one sure successor, both losses are next to nothing, and their ratio is rounding.
LEAST_LOSS_GAP = 0.01

GATE = Gate(
    lambda contest: (
        f"on its latest {contest.count:,} cases, the log loss is {contest.loss:.3f} a step, "
        f"against {contest.rival_loss:.3f}"
    ),
    # The newer model has seen more, so the one in use stays only if it is clearly better.
    is_draw=lambda contest: (
        contest.is_close or contest.is_within_chance or contest.loss - contest.rival_loss < LEAST_LOSS_GAP
    ),
)


def judge(
    history: History, new_count: int, family: str, parameters: Parameters, in_use: bytes, its_keys: Sequence[int]
) -> Judgement:
    """The last `new_count` cases are new to the graph `in_use`. A trial learns the earlier half, and the rest judge."""
    count = min((new_count + 1) // 2, round(LATER_SHARE * len(history.traces)))
    if count < LEAST_FAIR_CASES:
        return Judgement("new", "Too few cases are new to judge it by.")
    earlier, latest = history.traces[:-count], history.traces[-count:]
    trial = fit(family, VariantLog.of(earlier, history.token_count), parameters)
    tokens = {key: token for token, key in enumerate(its_keys, 1)}
    its_tokens = [UNKNOWN, *(tokens.get(key, UNKNOWN) for key in history.activity_keys)]
    as_it_knows = [replace(trace, steps=tuple(its_tokens[token] for token in trace.steps)) for trace in latest]
    step_count = sum(len(trace.steps) + 1 for trace in latest)
    losses = log_losses(trial, latest), log_losses(in_use, as_it_knows)
    return GATE.judge(None, Contest.of("the model in use", *losses, step_count))


def log_losses(graph: bytes, traces: Sequence[Trace]) -> Floats:
    """Summed over each case's steps and its end. Every step that is unexpected, or unknown, costs the same."""
    numbers = {steps: number for number, steps in enumerate(dict.fromkeys(trace.steps for trace in traces))}
    states = States.of([tuple(token for token in steps if token != UNKNOWN) for steps in numbers])
    losses = np.array([-steps.count(UNKNOWN) * np.log(UNEXPECTED_BELOW) for steps in numbers])
    for rows, chances in state_chances(graph, states, np.arange(len(states.last))):
        taken = chances[np.arange(len(rows)), states.following[rows]]
        np.subtract.at(losses, states.variant[rows], np.log(np.maximum(taken, UNEXPECTED_BELOW)))
    return np.asarray(losses[[numbers[trace.steps] for trace in traces]])
