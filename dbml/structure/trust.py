"""Decides whether a process's model may raise flags, by fitting it to earlier cases and trying it on later ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbml.learning.families.family import Parameters
from dbml.structure.families import DEFAULT_FAMILY, fit
from dbml.structure.judging import find_surprises
from dbml.structure.log import Trace, VariantLog
from dbml.structure.runtime import state_chances

LEAST_TRUSTED_CASES = 30
LATER_SHARE = 0.3
MOST_FLAGGED_SHARE = 0.02


@dataclass(frozen=True)
class Trust:
    """`accuracy` is the share of the later cases' next steps that were the model's likeliest, if that was asked for."""

    is_trusted: bool
    reason: str
    validation_case_count: int = 0
    flagged_case_count: int = 0
    accuracy: float | None = None


def judge_trust(
    traces: Sequence[Trace], token_count: int, family: str, settings: Parameters, *, with_accuracy: bool = False
) -> Trust:
    """`traces` are oldest first."""
    if len(traces) < LEAST_TRUSTED_CASES:
        return Trust(is_trusted=False, reason=f"It needs {LEAST_TRUSTED_CASES} finished cases, and has {len(traces)}.")
    cut = len(traces) - round(LATER_SHARE * len(traces))
    earlier, later = VariantLog.of(traces[:cut], token_count), traces[cut:]
    # A race's flags come from its rules alone, so the costly part of its fit can be left out.
    is_rough = family == DEFAULT_FAMILY and not with_accuracy
    graph = fit(family, earlier, {**settings, "effect_rounds": 0} if is_rough else settings)
    surprises = find_surprises(graph, later, [0] * len(later))
    flagged = [trace.steps[each.position] for trace, each in zip(later, surprises, strict=True) if each]
    # A new activity is one piece of news, however many cases then have it.
    known = set(np.unique(earlier.states.last).tolist())
    flagged_count = sum(token in known for token in flagged) + len(set(flagged) - known)
    allowed = round(MOST_FLAGGED_SHARE * len(later))
    return Trust(
        flagged_count <= allowed,
        f"Fitted to earlier cases, it flags {flagged_count:,} of the latest {len(later):,}; the limit is {allowed:,}.",
        len(later),
        flagged_count,
        next_step_accuracy(graph, VariantLog.of(later, token_count)) if with_accuracy else None,
    )


def next_step_accuracy(graph: bytes, log: VariantLog) -> float:
    """Over every prefix of one step or more. The end of a case counts as a step."""
    states, rows = log.states, np.flatnonzero(log.states.length > 0)
    cases = log.counts[states.variant]
    hits = sum(
        cases[batch] @ (chances.argmax(axis=1) == states.following[batch])
        for batch, chances in state_chances(graph, states, rows)
    )
    return float(hits / cases[rows].sum())
