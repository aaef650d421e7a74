"""A process's traces, grouped into variants. Activities are tokens from 1, and token 0 is a case's start or end."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

BOUNDARY = 0

Variant = tuple[int, ...]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Trace:
    """A case's steps in the order that they started. `starts` and `ends` number those events within the case.

    Steps with equal `moments` started at the same time, so their order means nothing.
    """

    steps: Variant
    starts: Integers
    ends: Integers
    moments: Integers

    @classmethod
    def of(cls, steps: Iterable[int]) -> Trace:
        """Steps that took no time, one after another."""
        variant = tuple(steps)
        numbers = np.arange(len(variant))
        return cls(variant, numbers, numbers, numbers)

    @cached_property
    def overlap(self) -> int:
        return int((self.ends - self.starts).sum())


@dataclass(frozen=True)
class VariantLog:
    """One trace of each variant, and its number of cases. `token_count` counts the boundary too."""

    traces: Sequence[Trace]
    counts: Integers
    token_count: int

    @classmethod
    def of(cls, traces: Sequence[Trace], token_count: int) -> VariantLog:
        """A variant keeps the trace whose steps overlap most, since that shows best which of them are parallel."""
        counts = Counter(trace.steps for trace in traces)
        examples: dict[Variant, Trace] = {}
        for trace in traces:
            examples[trace.steps] = max(trace, examples.get(trace.steps, trace), key=lambda each: each.overlap)
        return cls(list(examples.values()), np.array([counts[steps] for steps in examples], np.int64), token_count)

    def subset(self, chosen: NDArray[Any]) -> VariantLog:
        numbers = np.arange(len(self.traces))[chosen]
        return VariantLog([self.traces[number] for number in numbers], self.counts[numbers], self.token_count)

    @cached_property
    def variants(self) -> list[Variant]:
        return [trace.steps for trace in self.traces]

    @cached_property
    def states(self) -> States:
        return States.of(self.variants)

    @cached_property
    def run_counts(self) -> Integers:
        """How often each variant runs each token."""
        cells = self.states.variant * self.token_count + self.states.last
        return np.bincount(cells, minlength=len(self.counts) * self.token_count).reshape(-1, self.token_count)


@dataclass(frozen=True)
class States:
    """A row for each prefix of each variant, from the empty one to the whole."""

    variant: Integers
    length: Integers
    last: Integers
    following: Integers

    @classmethod
    def of(cls, variants: Sequence[Variant]) -> States:
        sizes = np.array([len(steps) + 1 for steps in variants], np.int64)
        last = np.fromiter(chain.from_iterable((BOUNDARY, *steps) for steps in variants), np.int64)
        return cls(np.repeat(np.arange(len(sizes)), sizes), count_within(sizes), last, np.roll(last, -1))

    def prefixes(self, rows: Integers, width: int | None = None) -> Integers:
        """The input of a model: the latest steps of some rows, padded in front with the boundary."""
        back = np.arange(width or self.length[rows].max() + 1)[::-1]
        return self.last[rows[:, None] - np.minimum(back, self.length[rows, None])]


def count_within(sizes: Integers) -> Integers:
    """0, 1, 2 and so on within each of some consecutive groups."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
